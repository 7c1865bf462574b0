package cluster

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kedahealth/kedahealth/internal/corpus"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// FuzzDecoder holds the decoder to the one in client-go.
func FuzzDecoder(f *testing.F) {
	for _, obj := range corpus.Objects(f, "reconstructed/addon-0.8-child-vanished.yaml") {
		text, err := json.Marshal(obj.Object)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(text)
	}
	for _, seed := range []string{
		`{"a": [1, -2, 1.5, 1e3, 9223372036854775808, true, false, null, {}, []], "\u00e9\n": "\ud83d\ude00\"", "a": 0}`,
		`{"a": `, `{"a" 1}`, `[1,]`, `{1: 2}`, `<html>`, "\"\xff\"", ``,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = parsePage(data) // must end, whatever the reply
		d := newDecoder(data)
		d.keepManagedFields = true
		got := d.value()

		var want any
		if utiljson.Unmarshal(data, &want) != nil {
			return
		}
		if diff := cmp.Diff(want, got); diff != "" || d.err != nil {
			t.Errorf("error %v (-want +got):\n%s", d.err, diff)
		}
	})
}

func TestPageDropsOnlyManagedFields(t *testing.T) {
	p, err := parsePage([]byte(`{"items": [{"metadata": {"managedFields": [{}], "labels": {"managedFields": "kept"}}}] , "metadata": {"continue": "more"}}`))
	if err != nil || p.next != "more" {
		t.Fatalf("got %+v, %v", p, err)
	}
	for _, keep := range []bool{false, true} {
		objects, err := p.objects(Resource{}, keep)
		if err != nil || len(objects) != 1 || len(objects[0].GetLabels()) != 1 || tree.Of(objects[0]).At("metadata", "managedFields").Exists() != keep {
			t.Errorf("keep %t: got %v, %v", keep, objects, err)
		}
	}
}
