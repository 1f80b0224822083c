package api_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"terraform-provider-crusoe/internal/api"
)

// The vectors were signed by Crusoe's SDK, with made-up keys.
func TestSignaturesMatchTheSDK(t *testing.T) {
	var vectors []struct {
		ID                                 string `json:"access_key_id"`
		Secret                             string `json:"secret_key"`
		Authorization, Method, Path, Query string
		Timestamp                          time.Time
	}
	text, err := os.ReadFile("testdata/signing-vectors.json")
	if err := errors.Join(err, json.Unmarshal(text, &vectors)); err != nil || len(vectors) == 0 {
		t.Fatal(err)
	}
	for _, v := range vectors {
		key, err := api.ParseKey(v.ID, v.Secret)
		if err != nil {
			t.Fatal(err)
		}
		r := httptest.NewRequest(v.Method, v.Path+"?"+v.Query, nil)
		key.Sign(r, v.Timestamp)
		if got := r.Header.Get("Authorization"); got != v.Authorization {
			t.Errorf("got %s, want %s", got, v.Authorization)
		}
		for skew, valid := range map[time.Duration]bool{5 * time.Minute: true, 5*time.Minute + time.Second: false, -time.Hour: false} {
			if err := key.Verify(r, v.Timestamp.Add(skew)); (err == nil) != valid {
				t.Errorf("after %s: %v", skew, err)
			}
		}
		if r.Method = http.MethodDelete; key.Verify(r, v.Timestamp) == nil {
			t.Error("the signature holds for another method")
		}
		if printed := fmt.Sprintf("%v %+v %#v", key, key, key); printed != strings.Join([]string{v.ID, v.ID, v.ID}, " ") {
			t.Errorf("the key prints as %s", printed)
		}
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"0s": 0, "19m59s": 1199 * time.Second, "30d": 720 * time.Hour, "1d12h": 36 * time.Hour, "366d": 8784 * time.Hour} {
		if got, err := api.ParseDuration(
			strings.ToUpper(text),
		); got != want || err != nil ||
			api.FormatDuration(got) != text {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{"-1s": "negative", "-2d": "negative", "366d1s": "over the limit", "1500ms": "whole number", "soon": "not a duration", "99999999999h": "at most 366d"} {
		if _, err := api.ParseDuration(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestSSHKeys(t *testing.T) {
	const good = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA me"
	for _, text := range []string{good, good + "\r\n", "\ufeff" + good, "  " + good + "\n\n"} {
		if err := api.CheckSSHKey(text); err != nil || api.CleanSSHKey(text) != good {
			t.Errorf("%q: %v", text, err)
		}
	}
	if err := api.CheckSSHKey("ssh-ed25519 AAAA... me"); !errors.Is(err, api.ErrKeyBody) {
		t.Errorf("a placeholder gave %v", err)
	}
	for _, text := range []string{"-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2", "PuTTY-User-Key-File-3: ssh-ed25519\nhunter2", "hunter2", ""} {
		if err := api.CheckSSHKey(
			text,
		); err == nil || errors.Is(err, api.ErrKeyBody) ||
			strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAtMostFiftyTaints(t *testing.T) {
	var taints []api.Taint
	for i := range 51 {
		taints = append(taints, api.Taint{Key: fmt.Sprint("k", i), Effect: "NoSchedule"})
	}
	if fifty, more := api.CheckTaints(taints[:50]), api.CheckTaints(taints); fifty != nil || more == nil {
		t.Errorf("50 gave %v, and 51 gave %v", fifty, more)
	}
}

func TestAPatchTellsEmptyFromAbsent(t *testing.T) {
	patch := api.NodePoolPatch{
		Count:            new(0),
		NodeLabels:       map[string]string{},
		NodeTaints:       []api.Taint{},
		EphemeralStorage: new(false),
		UpdateSettings:   &api.UpdateSettings{},
	}
	for want, patch := range map[string]api.NodePoolPatch{
		`{}`: {},
		`{"count":0,"node_labels":{},"node_taints":[],"ephemeral_storage_for_containerd":false,"update_settings":{"allow_scale_down":false}}`: patch,
	} {
		if got, _ := json.Marshal(patch); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
