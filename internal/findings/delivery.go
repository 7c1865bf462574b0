package findings

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kedahealth/kedahealth/adapters/argocd"
	"github.com/kedahealth/kedahealth/adapters/flux"
	"github.com/kedahealth/kedahealth/internal/keda"
	"github.com/kedahealth/kedahealth/internal/object"
	"github.com/kedahealth/kedahealth/internal/tree"
)

// DeliveryKinds lists the kinds that KEDA's webhook can hold up.
func DeliveryKinds() []schema.GroupKind {
	return []schema.GroupKind{flux.Kustomization, flux.HelmRelease, argocd.Application}
}

// IsDelivery reports whether a kind is one of [DeliveryKinds].
func IsDelivery(kind schema.GroupKind) bool { return slices.Contains(DeliveryKinds(), kind) }

var (
	webhookDenial = regexp.MustCompile(`admission webhook "vs?(scaledobject|scaledjob|(?:cluster)?triggerauthentication|(?:cluster)?cloudeventsource)\.kb\.io" denied the request: `)
	// afterDenial starts what the tools append: retries, Helm's log, or the error of another object.
	afterDenial = regexp.MustCompile(`\.? ?(?:\(retried \d+ times\)|Retrying attempt)|\s+Last Helm logs| && |` +
		`[,\n](?:error when |admission webhook |server-side apply failed |[A-Z][\w.]+ "[^"]+" is )`)
	helmRelease = regexp.MustCompile(`(?:Helm \w+ failed for|\w+ of) release ([a-z0-9-]+)/[a-z0-9.-]+`)

	// deniedObject holds the ways in which the tools name an object just ahead of its denial.
	deniedObject = [...]*regexp.Regexp{
		// Flux words a dry-run that ends in a 404, as one for an absent workload does, without saying "dry-run".
		regexp.MustCompile(`\b[A-Z]\w+/(?:(?P<namespace>[a-z0-9-]+)/)?(?P<name>[a-z0-9.-]+) ` +
			`(?:apply failed|(?P<dryRun>dry-run failed|not found|namespace not specified))(?: \(\w+\)|, reason: \w+)?(?:, error)?: $`),
		regexp.MustCompile(`cannot patch "(?P<name>[^"]+)" with kind \w+: $`),
		regexp.MustCompile(`server-side apply failed for object (?P<namespace>[a-z0-9-]*)/(?P<name>[a-z0-9.-]+) \S+, Kind=\w+: $`),
		regexp.MustCompile(`server side apply in (?P<dryRun>dryrun) mode for resource \w+/(?P<name>[a-z0-9.-]+): $`),
	}
)

// denial is a refusal by KEDA's webhook, as a delivery tool records it.
type denial struct {
	// of is the refused object. Helm and Argo CD do not always give its name.
	of object.Ref
	// reason is the webhook's message, and record the part of the tool's that is about it.
	reason, record string
	dryRun         bool
	// remote is set when the tool delivers to another cluster.
	remote bool
}

// Denied returns the object whose denial by KEDA's webhook holds up a Kustomization,
// HelmRelease or Application. Its name is empty if the tool did not record it.
func Denied(u *unstructured.Unstructured) (object.Ref, bool) {
	d := denialOf(u)
	return d.of, d.reason != ""
}

// DenialIn returns the part of a delivery tool's message that checks read. The rest
// can quote any manifest, credentials included.
func DenialIn(message string) string { return parseDenial(prose(tree.From(message))).record }

func parseDenial(text string) denial {
	at := webhookDenial.FindStringSubmatchIndex(text)
	if at == nil {
		return denial{}
	}
	lead, reason := text[:at[0]], text[at[1]:]
	if end := afterDenial.FindStringIndex(reason); end != nil {
		reason = reason[:end[0]]
	}
	refused, _ := keda.KindNamed(text[at[2]:at[3]])
	d := denial{of: object.NewRef(refused.GroupKind(), "", ""), reason: oneLine(reason)}
	if release := helmRelease.FindStringSubmatch(lead); release != nil {
		d.record, d.of.Namespace = release[0]+": ", release[1]
	}
	for _, pattern := range deniedObject {
		match := pattern.FindStringSubmatch(lead)
		if match == nil {
			continue
		}
		group := func(name string) string {
			if i := pattern.SubexpIndex(name); i >= 0 {
				return match[i]
			}
			return ""
		}
		d.record += match[0]
		d.of.Namespace, d.of.Name, d.dryRun = cmp.Or(group("namespace"), d.of.Namespace), group("name"), group("dryRun") != ""
	}
	d.record += text[at[0]:at[1]] + d.reason
	return d
}

func denialOf(u *unstructured.Unstructured) denial {
	kind, v := u.GroupVersionKind().GroupKind(), tree.Of(u)
	if !IsDelivery(kind) || conditionOf(v, "Ready").isTrue() {
		return denial{}
	}
	// Argo CD keeps its last operation, and the SyncError about it, after the commit is reverted.
	records := v.At("status", "conditions").List()
	switch operation := v.At("status", "operationState"); {
	case v.At("status", "sync", "status").Text() == "Synced":
		records = slices.DeleteFunc(records, func(c tree.Value) bool { return c.At("type").Text() == "SyncError" })
	case operation.At("phase").Text() != "Succeeded":
		records = slices.Concat(operation.At("syncResult", "resources").List(), []tree.Value{operation}, records)
	}
	for _, record := range records {
		d := parseDenial(prose(record.At("message")))
		if d.reason == "" {
			continue
		}
		d.dryRun = d.dryRun || record.At("type").Text() == "ComparisonError"
		d.remote = deliversElsewhere(v.At("spec"))
		d.of.Name = cmp.Or(record.At("name").Text(), d.of.Name)
		d.of.Namespace = cmp.Or(record.At("namespace").Text(), d.of.Namespace, v.At("spec", "targetNamespace").Text(),
			v.At("spec", "destination", "namespace").Text(), u.GetNamespace())
		if refused, _ := keda.KindOf(d.of.GroupKind()); !refused.Namespaced {
			d.of.Namespace = ""
		}
		return d
	}
	return denial{}
}

func deliversElsewhere(spec tree.Value) bool {
	server, name := spec.At("destination", "server").Text(), spec.At("destination", "name").Text()
	return spec.At("kubeConfig").Exists() ||
		server != "" && !strings.HasPrefix(server, "https://kubernetes.default.svc") || name != "" && name != "in-cluster"
}

func (d denial) subject() string {
	if d.of.Name == "" {
		return "a " + d.of.Kind + " in " + cmp.Or(d.of.Namespace, "the cluster")
	}
	return d.of.String()
}
