package importer

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"terraform-provider-crusoe/internal/api"
	"terraform-provider-crusoe/internal/importer/dump"
)

// DumpCommand prints a dump that has all that an import uses.
const DumpCommand = dump.Command

// Dump is what kubectl printed of one cluster.
type Dump struct {
	// File names it in errors.
	File string
	// Cluster is the name that the user gave the cluster, if any.
	Cluster string

	objects *dump.Dump
}

// ReadDump reads kubectl's JSON or YAML as a stream. Its errors begin with the file's name.
func ReadDump(ctx context.Context, file string, r io.Reader) (*Dump, error) {
	if size(r) > dump.MaxBytes {
		return nil, fmt.Errorf("%s: %w", file, dump.ErrTooLarge)
	}
	objects, err := dump.Read(ctx, TextReader(r))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return &Dump{File: file, objects: objects}, nil
}

// size is that of a file, and zero for any other reader.
func size(r io.Reader) int64 {
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil {
			return info.Size()
		}
	}
	return 0
}

// TextReader drops a byte-order mark, and converts UTF-16 that has one, which is how PowerShell saves output.
func TextReader(r io.Reader) io.Reader {
	return transform.NewReader(bufio.NewReaderSize(r, 256<<10), unicode.BOMOverride(transform.Nop))
}

// SplitDumpArgument splits [NAME=]FILE. What stands before "=" is part of the path unless it can name a cluster.
func SplitDumpArgument(argument string) (name, file string) {
	if name, file, found := strings.Cut(argument, "="); found && api.CheckName(name) == nil {
		return name, file
	}
	return "", argument
}
