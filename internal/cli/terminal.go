package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/term"

	"terraform-provider-crusoe/internal/api"
)

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// confirm asks a yes-or-no question, unless -y was given. The default is no.
func (a *app) confirm(ctx context.Context, format string, args ...any) error {
	if a.yes {
		return nil
	}
	fmt.Fprint(os.Stderr, api.PrintableLine(fmt.Sprintf(format, args...)), " [y/N] ")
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

// askOnTerminal asks only on a terminal, because scripts run the simulator's own commands without -y.
func (a *app) askOnTerminal(ctx context.Context, question string) error {
	if !isTerminal(os.Stdin) {
		return nil
	}
	return a.confirm(ctx, "%s", question)
}
