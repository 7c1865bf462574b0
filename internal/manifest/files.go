package manifest

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// StdinName is the File of a document that came from standard input.
const StdinName = "<stdin>"

const (
	stdinPath = "-"
	tooLarge  = "larger than the limit of 2 GiB for one file; split it by namespace or kind"
)

// expand replaces each folder among paths with the manifests below it.
func expand(paths []string) ([]string, error) {
	w := walker{seen: map[string]bool{}}
	for _, path := range paths {
		if path == stdinPath {
			w.addFile(path, path)
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, systemError(path, err)
		}
		if !info.IsDir() {
			w.addFile(path, resolve(path))
		} else if err := w.addFolder(path, resolve(path)); err != nil {
			return nil, err
		}
	}
	return w.files, nil
}

// walker lists files. It visits each file and folder once, however many names
// lead to it, so links cannot make it loop or count an object twice.
type walker struct {
	files []string
	seen  map[string]bool // by resolved path
}

func (w *walker) firstVisit(resolved string) bool {
	first := !w.seen[resolved]
	w.seen[resolved] = true
	return first
}

func (w *walker) addFile(path, resolved string) {
	if w.firstVisit(resolved) {
		w.files = append(w.files, path)
	}
}

func (w *walker) addFolder(folder, resolved string) error {
	if !w.firstVisit(resolved) {
		return nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return systemError(folder, err)
	}
	for _, entry := range entries {
		name, mode := entry.Name(), entry.Type()
		path, target := filepath.Join(folder, name), filepath.Join(resolved, name)
		if mode&fs.ModeSymlink != 0 {
			info, err := os.Stat(path)
			if err != nil && isManifest(name) {
				return systemError(path, err)
			} else if err != nil {
				continue
			}
			mode, target = info.Mode(), resolve(path)
		}
		if mode.IsRegular() && isManifest(name) {
			w.addFile(path, target)
		} else if mode.IsDir() && !strings.HasPrefix(name, ".") {
			if err := w.addFolder(path, target); err != nil {
				return err
			}
		}
	}
	return nil
}

// resolve returns the absolute path without links, or as much of that as exists:
// the pipe behind /dev/fd/63 has no path.
func resolve(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func isManifest(name string) bool {
	// macOS and Emacs leave these beside a file, with its extension.
	if strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#") {
		return false
	}
	ext := strings.ToLower(filepath.Ext(name))
	return ext == ".yaml" || ext == ".yml" || hasJSONExtension(name)
}

func hasJSONExtension(name string) bool {
	ext := strings.ToLower(filepath.Ext(name))
	return ext == ".json" || ext == ".jsonl" || ext == ".ndjson"
}

// load returns the content at path, and the name by which to call it.
func load(path string, stdin io.Reader) (name string, data []byte, err error) {
	switch {
	case path != stdinPath:
		name = path
		data, err = readFile(path)
	case stdin == nil:
		name, err = StdinName, errors.New("standard input is not available")
	default:
		name = StdinName
		data, err = readStream(stdin, maxSize)
	}
	if err != nil {
		return name, nil, systemError(name, err)
	}
	return name, data, nil
}

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Size() > maxSize:
		return nil, errors.New(tooLarge)
	case info.Mode().IsRegular():
		return os.ReadFile(path)
	}
	pipe, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = pipe.Close() }()
	return readStream(pipe, maxSize)
}

func readStream(r io.Reader, limit int64) ([]byte, error) {
	// A device or an archive shows at once what it is, and may have no end.
	buffered := bufio.NewReader(r)
	head, err := buffered.Peek(buffered.Size())
	if errors.Is(err, io.EOF) || err == nil && utf16Order(head) == nil && indexControl(head) >= 0 {
		return head, nil // for toText to judge
	} else if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(buffered, limit+1))
	if int64(len(data)) > limit {
		return nil, errors.New(tooLarge)
	}
	return data, err
}

func systemError(path string, err error) error {
	cause := err
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		cause = pathErr.Err
	}
	return &Error{File: path, Cause: cause.Error(), Err: err}
}
