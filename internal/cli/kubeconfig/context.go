package kubeconfig

import (
	"cmp"
	"encoding/base64"
	"fmt"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
)

// marker is the extension on the entries that this package made, and so may change.
const marker = "tenure-project.github.io/proxy"

// Context is a context for the proxy, with a cluster of the same name. It refers to the user of another, and copies no credential.
type Context struct {
	Name, File string
	from       *api.Context
	proxyURL   string
}

// NewContext derives one from a context of the merged kubeconfig. It fails if the name is that of someone else's entry.
func NewContext(config *api.Config, from, name string) (*Context, error) {
	source := config.Contexts[from]
	if source == nil {
		return nil, fmt.Errorf("the kubeconfig has no context %q; choose one with --context", from)
	}
	if source.Extensions[marker] != nil {
		name = cmp.Or(name, from)
	}
	c := &Context{Name: cmp.Or(name, from+"-tenure"), File: source.LocationOfOrigin, from: source}
	if cluster := config.Clusters[source.Cluster]; cluster != nil {
		c.proxyURL = cluster.ProxyURL
	}
	context, cluster := config.Contexts[c.Name], config.Clusters[c.Name]
	if context != nil && (context.Extensions[marker] == nil || context.AuthInfo != source.AuthInfo) ||
		cluster != nil && cluster.Extensions[marker] == nil {
		return nil, fmt.Errorf("the kubeconfig already has another context or cluster named %q; choose a name with --name", c.Name)
	}
	if context != nil {
		c.File = context.LocationOfOrigin
	}
	return c, nil
}

// Save adds the context, or brings its address up to date.
func (c *Context) Save(proxy Proxy) error {
	return edit(c.File, func(root *yaml.Node) {
		cluster, isNew := entry(root, "clusters", "cluster", c.Name)
		set(cluster, "server", proxy.Server)
		set(cluster, "certificate-authority-data", base64.StdEncoding.EncodeToString(proxy.Authority))
		if isNew {
			set(cluster, "proxy-url", c.proxyURL)
			mark(cluster)
		}
		if context, isNew := entry(root, "contexts", "context", c.Name); isNew {
			set(context, "cluster", c.Name)
			set(context, "user", c.from.AuthInfo)
			set(context, "namespace", c.from.Namespace)
			mark(context)
		}
	})
}

func mark(node *yaml.Node) {
	extension, _ := entry(node, "extensions", "extension", marker)
	set(extension, "createdBy", "tenure kubeconfig")
}

// Use makes the context the current one. Of several files, the first that names one decides.
func (c *Context) Use(files []string) error {
	target := c.File
	for _, file := range files {
		if config, err := clientcmd.LoadFromFile(file); err == nil && config.CurrentContext != "" {
			target = file
			break
		}
	}
	return edit(target, func(root *yaml.Node) { set(root, "current-context", c.Name) })
}
