package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/client"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func warn(message string) { fmt.Fprintln(os.Stderr, "Warning:", message) }

// show prints a value as JSON if that was asked for, and otherwise as people read it.
func (a *app) show(value any, forPeople func()) error {
	if !a.json {
		forPeople()
		return nil
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// report shows the result of a change, which for people is one line.
func (a *app) report(value any, format string, args ...any) error {
	return a.show(value, func() { fmt.Printf(format+"\n", args...) })
}

// table prints one aligned row for each item. header has the titles, separated by commas.
func table[T any](header string, items []T, row func(T) []any) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	if header != "" {
		fmt.Fprintln(w, strings.ReplaceAll(header, ",", "\t"))
	}
	for _, item := range items {
		var cells []string
		for _, cell := range row(item) {
			text := strings.Join(strings.Fields(fmt.Sprint(cell)), " ")
			if text == "" {
				text = "-"
			}
			cells = append(cells, text)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
	_ = w.Flush() // like fmt.Println, this does not report a closed stdout
}

// details prints labelled values, one to a line.
func details(lines ...[]any) { table("", lines, func(line []any) []any { return line }) }

func join[T any](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return strings.Join(texts, ", ")
}

// confirm asks, unless -y was given. No answer is no.
func (a *app) confirm(ctx context.Context, format string, args ...any) error {
	if a.yes {
		return nil
	}
	fmt.Fprintf(os.Stderr, format+" [y/N] ", args...)
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	fmt.Fprintln(os.Stderr)
	return errors.New("not confirmed, so nothing was changed; pass -y to go on without asking")
}

// waiting runs a write under the timeout, with its progress on a terminal.
func waiting[T any](ctx context.Context, a *app, what string, write func(context.Context) (T, error)) (result T, err error) {
	timeout, err := api.ParseDuration(cmp.Or(a.timeout, client.DefaultTimeout.String()))
	if err != nil {
		return result, fmt.Errorf("--timeout: %w", err)
	}
	if isTerminal(os.Stderr) {
		const clearLine = "\r\033[K"
		a.client.Progress = func(waited time.Duration) {
			fmt.Fprintf(os.Stderr, "%s%s... %s", clearLine, what, api.FormatDuration(waited))
		}
		defer fmt.Fprint(os.Stderr, clearLine)
	}
	if result, err = write(client.WithTimeout(ctx, timeout)); errors.Is(err, client.ErrTimeout) {
		err = fmt.Errorf("%w; an operation that has started goes on, and --timeout sets how long to wait", err)
	}
	return result, err
}

func unknownCommand(parent *cobra.Command, name string) error {
	var names []string
	for _, cmd := range parent.Commands() {
		names = append(names, cmd.Name())
	}
	return errors.New(api.Unknown("command", name, names))
}
