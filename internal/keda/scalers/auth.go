package scalers

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Auth is what an authentication hands to a trigger.
type Auth struct {
	Parameters []string
	// Identity is the provider of its podIdentity.
	Identity string
	// Unknown is set when it may supply more: it could not be read, or its parameters are in a file.
	Unknown bool
}

// AuthOf lists what a TriggerAuthentication or ClusterTriggerAuthentication supplies.
// For nil, which stands for one that could not be read, anything is possible.
func AuthOf(authentication *unstructured.Unstructured) Auth {
	if authentication == nil {
		return Auth{Unknown: true}
	}
	spec, _ := authentication.Object["spec"].(map[string]any)
	supplied := Auth{Unknown: spec["filePath"] != nil || spec["azureServicePrincipal"] != nil}
	supplied.Identity, _, _ = unstructured.NestedString(spec, "podIdentity", "provider")
	if spec["oauth2"] != nil {
		supplied.Parameters = []string{"oauthTokenURI", "clientID", "clientSecret", "scopes", "endpointParams"}
	}
	for _, field := range spec {
		// Each provider is a list of entries, or holds one under "secrets".
		if store, ok := field.(map[string]any); ok {
			field = store["secrets"]
		}
		entries, _ := field.([]any)
		for _, entry := range entries {
			fields, _ := entry.(map[string]any)
			if name, ok := fields["parameter"].(string); ok {
				supplied.Parameters = append(supplied.Parameters, name)
			}
		}
	}
	slices.Sort(supplied.Parameters)
	return supplied
}
