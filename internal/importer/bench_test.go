package importer_test

import (
	"bytes"
	"testing"

	"terraform-provider-crusoe/internal/acctest"
	"terraform-provider-crusoe/internal/acctest/fleets"
	"terraform-provider-crusoe/internal/importer"
	"terraform-provider-crusoe/internal/simulator"
)

// BenchmarkImport is for profiles. The figures of the docs come from the binary, in package e2e.
func BenchmarkImport(b *testing.B) {
	var text bytes.Buffer
	acctest.Must(b, fleets.Medium.WriteJSON(&text))
	state, err := importer.StateOf(fleets.Medium.State())
	acctest.Must(b, err)
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		dump, err := importer.ReadDump(b.Context(), "dump", bytes.NewReader(text.Bytes()))
		acctest.Must(b, err)
		in := importer.Input{State: state, Dumps: []*importer.Dump{dump}}
		_, err = importer.Import(b.Context(), simulator.NewInMemory(), in)
		acctest.Must(b, err)
	}
}
