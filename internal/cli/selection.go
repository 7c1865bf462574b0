package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kedahealth/kedahealth/health"
	"github.com/kedahealth/kedahealth/internal/cluster"
	"github.com/kedahealth/kedahealth/internal/manifest"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/report"
)

// selectionUse follows a command's name in its usage line.
const selectionUse = "[TYPE[,TYPE] [NAME...] | TYPE/NAME...]"

// selectionHelp is a paragraph for the help of a command that has a selection.
const selectionHelp = `TYPE is a KEDA kind by any name that kubectl knows, such as so, sj or httpso.
Without one, every KEDA kind is covered. kustomization/NAME, helmrelease/NAME and
application/NAME stand for the KEDA objects that this Flux or Argo CD object manages.`

// selection is how commands name objects: TYPE[/NAME], -n, -A, -l and -f.
type selection struct {
	connection
	targets       []object.Ref
	allNamespaces bool
	labels        string
	files         []string
	// selectableOnly saves memory for a command that looks at no other kind in files.
	selectableOnly bool
}

// addFlags declares the flags, and takes over the command's arguments and
// their completion. filesUsage says what -f means to the command.
func (s *selection) addFlags(cmd *cobra.Command, filesUsage string) {
	s.connection.addFlags(cmd)
	s.addNamespaceFlag(cmd)
	cmd.Flags().BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "Look in every namespace")
	cmd.Flags().StringVarP(&s.labels, "selector", "l", "", "Label selector for the KEDA objects, such as team=shop")
	cmd.Flags().StringArrayVarP(&s.files, "filename", "f", nil, filesUsage)
	cmd.Args = func(_ *cobra.Command, args []string) error { return s.parse(args) }
	cmd.ValidArgsFunction = s.completeTargets
}

func (s *selection) parse(args []string) (err error) {
	if _, err := labels.Parse(s.labels); err != nil {
		return usagef("bad label selector %q: %w", s.labels, err)
	}
	if namespace := s.overrides.Context.Namespace; namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return usagef("%q is not the name of a namespace", namespace)
	}
	if s.targets, err = cluster.ParseTargets(args); err != nil {
		return usageError{err}
	}
	return nil
}

// loaded is what a selection came to.
type loaded struct {
	cluster.Selected
	// client is the cluster that was read, and nil with -f.
	client *cluster.Client
	// documents is everything in the files, whether selected or not.
	documents []manifest.Document
	// asked is the selection with its namespace settled.
	asked cluster.Selection
	files []string
}

// load reads the selected objects from the files of -f, or else from the
// cluster, and tells the user about gaps. Finding nothing is left to the
// caller: see loaded.requireObjects.
func (s *selection) load(ctx context.Context, streams streams) (result loaded, err error) {
	if len(s.files) > 0 {
		result, err = s.loadFiles(ctx, streams)
	} else if result.client, result.asked, err = s.connect(); err == nil {
		result.Selected, err = result.client.Select(ctx, result.asked)
	}
	if err != nil {
		return loaded{}, err
	}
	for _, notice := range cluster.Summarize(result.Gaps) {
		streams.tell(notice)
	}
	return result, nil
}

func (s *selection) loadFiles(ctx context.Context, streams streams) (loaded, error) {
	documents, err := s.readFiles(streams)
	if err != nil {
		return loaded{}, err
	}
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, document := range documents {
		objects[i] = document.Object
	}
	// The kubeconfig's namespace has no bearing on files.
	asked := cluster.Selection{Targets: s.targets, Labels: s.labels}
	if !s.allNamespaces {
		asked.Namespace = s.overrides.Context.Namespace
	}
	selected, err := asked.Among(ctx, objects)
	return loaded{Selected: selected, documents: documents, asked: asked, files: s.files}, err
}

func (s *selection) readFiles(streams streams) ([]manifest.Document, error) {
	options := manifest.Options{Stdin: streams.in}
	if s.selectableOnly {
		options.Keep = func(kind schema.GroupVersionKind) bool { return cluster.Selectable(kind.GroupKind()) }
	}
	return manifest.Read(s.files, options)
}

// connect returns the cluster and what to ask of it, without contacting it.
func (s *selection) connect() (*cluster.Client, cluster.Selection, error) {
	client, err := s.client()
	if err != nil {
		return nil, cluster.Selection{}, err
	}
	namespace, err := s.clusterNamespace()
	return client, cluster.Selection{Targets: s.targets, Namespace: namespace, Labels: s.labels}, err
}

func (s *selection) clusterNamespace() (string, error) {
	if s.allNamespaces {
		return "", nil
	}
	return s.namespace()
}

// outcome is CouldNotTell if a part of the selection could not be read.
func (l loaded) outcome() report.Outcome {
	if cluster.Complete(l.Gaps) {
		return report.OK
	}
	return report.CouldNotTell
}

// requireObjects is the error for a selection that holds no KEDA object.
func (l loaded) requireObjects() error {
	switch {
	case len(l.Objects) > 0:
		return nil
	case len(l.files) > 0:
		return fmt.Errorf("%s: %w", strings.Join(l.files, ", "), nothingMatched(l.asked, l.Gaps))
	default:
		return nothingMatched(l.asked, l.Gaps)
	}
}

// nothingMatched says where a selection was looked for, without calling absent
// what could not be read.
func nothingMatched(asked cluster.Selection, gaps []cluster.Gap) error {
	if cluster.Obscured(gaps) {
		return errors.New("no KEDA object could be read")
	}
	var targets []string
	// onlyManagers stays set if each target is a Flux or Argo CD object that exists.
	onlyManagers := len(asked.Targets) > 0 && cluster.Complete(gaps)
	for _, target := range asked.Targets {
		targets = append(targets, strings.TrimSuffix(strings.ToLower(target.Kind)+"/"+target.Name, "/"))
		onlyManagers = onlyManagers && target.Name != "" && !health.Supports(target.GroupKind())
	}
	message := "no KEDA object found"
	switch {
	case onlyManagers:
		message = "no KEDA object is managed by " + strings.Join(targets, ", ")
	case len(targets) > 0:
		message += " for " + strings.Join(targets, ", ")
	}
	if asked.Labels != "" {
		message += " with labels " + asked.Labels
	}
	if asked.Namespace != "" && !onlyManagers {
		message += " in namespace " + asked.Namespace + "; choose another with -n, or all with -A"
	}
	return errors.New(message)
}

func (s streams) tell(notice cluster.Notice) {
	if notice.Harmless {
		s.note("%s", notice.Text)
	} else {
		s.warn("%s", notice.Text)
	}
}
