package simulator

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"terraform-provider-crusoe/internal/api"
)

// RoundTrip serves a request to Crusoe's API, or to a cluster's Kubernetes API, in this process and with no socket.
func (s *Simulator) RoundTrip(r *http.Request) (resp *http.Response, err error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	defer func() {
		switch recovered := recover(); recovered {
		case nil:
		case http.ErrAbortHandler: // on a socket, the server would close the connection
			resp, err = nil, io.ErrUnexpectedEOF
		default:
			panic(recovered)
		}
	}()
	served := r.Clone(r.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	defer served.Body.Close()
	recorder := httptest.NewRecorder()
	if path, isKubernetes := strings.CutPrefix(r.URL.Path, api.ClustersPath); isKubernetes {
		id, _, _ := strings.Cut(path, "/")
		(&Server{sim: s}).serveCluster(recorder, served, id)
	} else {
		s.mux.ServeHTTP(recorder, served)
	}
	resp = recorder.Result()
	resp.Request = r
	return resp, nil
}
