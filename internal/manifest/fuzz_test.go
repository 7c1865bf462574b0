package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"github.com/kedahealth/kedahealth/internal/corpus"
)

func addSeeds(f *testing.F) {
	for _, seed := range append(forms(), faults()...) {
		if len(seed.text) < 600 {
			f.Add([]byte(seed.text))
		}
	}
}

func FuzzRead(f *testing.F) {
	addSeeds(f)
	f.Fuzz(checkRead)
}

// Any input gives an error with a place, or objects that survive a trip through
// JSON. Cutting lists into batches changes neither the objects nor their lines.
func checkRead(t *testing.T, data []byte) {
	original := bytes.Clone(data)
	whole, err := decoder{file: "in", batchSize: maxSize}.decode(data)
	batched, batchedErr := decoder{file: "in", batchSize: 1}.decode(data)
	if !bytes.Equal(data, original) {
		t.Fatal("the input was changed")
	}
	if (err == nil) != (batchedErr == nil) {
		t.Fatalf("%q whole: %v; in batches: %v", data, err, batchedErr)
	}
	if err != nil {
		for _, err := range []error{err, batchedErr} {
			if fault, ok := errors.AsType[*Error](err); !ok || fault.File != "in" || fault.Line < 1 || fault.Line > len(data)+1 {
				t.Fatalf("the error has no place: %#v", err)
			}
		}
		return
	}
	if len(whole)+len(batched) > 0 && !reflect.DeepEqual(whole, batched) {
		t.Fatalf("%q -whole +batched:\n%s", data, cmp.Diff(whole, batched, cmp.AllowUnexported(Document{}, mark{})))
	}
	for _, event := range whole {
		text, err := json.Marshal(event.Object.DeepCopy().Object) // DeepCopy panics on a type that is not JSON's
		if err != nil {
			t.Fatal(err)
		}
		again, err := ReadBytes("again.json", text, Options{})
		if err != nil || len(again) != 1 {
			t.Fatalf("%s gives %d objects, %v", text, len(again), err)
		}
		if textAgain, _ := json.Marshal(again[0].Object.Object); !bytes.Equal(text, textAgain) {
			t.Fatalf("%s is read as %s", text, textAgain)
		}
	}
}

// Random bytes are seldom YAML, so this shuffles pieces of YAML into lists that nearly are.
func TestNearlyValidYAML(t *testing.T) {
	starts := []string{"a: ", "b: ", "c:", "- ", "- a: ", "- - ", "-", "", "# ", "? ", ": ", `"q": `, "<<: ", "-a: ", "...: ", "---: ", "items:", "&k a: "}
	values := []string{
		"", "", "x", "x y", "1", "-1", "0x1F", "1e3", "~", "No", "null", "true", "-", "--", "- x", "a:b", "a: b", "x:", "x #c", "x#c", "# c", "x ",
		"|", "|+", ">-", "|2", "'s'", "'s", "s'", "'a''b'", `"d"`, `"d`, `d"`, `"\n"`, `"a" b`, "''", "{}", "[]", "[1,", "2]", "{a: 1}", "{} x",
		"&x", "&x 1", "&x {a: 1}", "*x", "!!str", "!t 1", "%x", "é", "\u2028x", "\u0085", "\tx", "x, y]",
	}
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for range 5000 {
		var text string
		for range 1 + random.IntN(4) {
			text += pick("", "", "", " ", "  ", "  ", "    ") + pick(pick(starts...), pick(starts[:5]...)) + pick(pick(values...), "", "x") + "\n"
		}
		for _, document := range splitDocuments([]byte(text)) {
			agreesWithLibrary(t, document)
		}
		pod := "- apiVersion: v1\n  kind: Pod\n"
		checkRead(t, []byte(pick("items:\n", "items:\n", "")+pod+pick(text, indented(text), "  z: "+text)+pod+pick("", text, indented(text))))
	}
}

// blockSample has every kind of line that the fast path reads or hands on.
const blockSample = `# head
a: b c # note
n: 
- 1
-   -2.5
- - true
  - ~
-
  x: null
- k: 'it''s'
  "q": "a # b"
  f:m: {}
  l: |+
    text

    # kept
  w: one
    two
- [1, {y: &z 2, v: *z}]
- >
  folded
metadata:
    labels:
        t: True
        e:
    url: http://h:1/#x
    day: 2026-01-02
    none: []
    name: x{{ .Values.x }}
    name: "é"
`

// agreesWithLibrary reports whether the fast path took text, and fails the test
// if it then found other values or lines than the library does.
func agreesWithLibrary(t *testing.T, p piece) (taken bool) {
	t.Helper()
	fast, taken := parseBlock(p)
	if !taken {
		return false
	}
	var want []tree
	err := parseAnyYAML(p, func(t tree) error {
		want = append(want, t)
		return nil
	})
	if got := []tree{fast}; err != nil || !reflect.DeepEqual(want, got) {
		t.Fatalf("%q: %v; -library +fast:\n%s", p.text, err, cmp.Diff(want, got, cmp.AllowUnexported(tree{}, mark{})))
	}
	return true
}

func TestFastPathTakesOrdinaryYAML(t *testing.T) {
	if !agreesWithLibrary(t, piece{[]byte(blockSample), 1}) {
		t.Error("the sample was left to the library")
	}
	for _, c := range corpus.Cases(t) {
		if text, err := os.ReadFile(c.Path); err != nil || !agreesWithLibrary(t, piece{text, 1}) {
			t.Errorf("%s was left to the library (%v)", c.Name, err)
		}
	}
}

func FuzzFastPathAgreesWithTheLibrary(f *testing.F) {
	addSeeds(f)
	f.Add([]byte(blockSample))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, _ := toText(data)
		for _, document := range splitDocuments(text) {
			agreesWithLibrary(t, document)
		}
	})
}

// The JSON parser accepts what encoding/json accepts, and finds the same values.
func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	addSeeds(f)
	f.Add([]byte(`[0, -1.5e+3, 1E2, "\u00e9\n", true, null, {"": {}}, []]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		// toText removes or refuses these, and labels become text on purpose.
		if !utf8.Valid(data) || indexControl(data) >= 0 || bytes.ContainsAny(data, "\r"+byteOrderMark) ||
			bytes.Contains(data, []byte("labels")) || bytes.Contains(data, []byte("annotations")) || len(data) > maxDepth {
			return
		}
		var values []any
		err := parseJSON(piece{data, 1}, func(t tree) error {
			values = append(values, t.value)
			return nil
		})
		var want, got any
		wantErr := json.Unmarshal(data, &want)
		if accepted := err == nil && len(values) == 1; accepted != (wantErr == nil) {
			t.Fatalf("got %d values, %v; encoding/json gives %v", len(values), err, wantErr)
		} else if !accepted {
			return
		}
		text, err := json.Marshal(values[0])
		if err := errors.Join(err, json.Unmarshal(text, &got)); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}
