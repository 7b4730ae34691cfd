package kubeconfig

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/client-go/tools/clientcmd"
)

// edit changes a file as YAML, since client-go would drop its comments and the fields that it does not know.
func edit(path string, change func(root *yaml.Node)) (err error) {
	// This is kubectl's own lock.
	lock, err := os.OpenFile(path+".lock", os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("locking the kubeconfig: %w", err)
	}
	defer func() { err = errors.Join(err, lock.Close(), os.Remove(lock.Name())) }()

	before, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	after, err := rewrite(before, change)
	if err != nil {
		return fmt.Errorf("%s is left as it was: %w", path, err)
	}
	return replace(path, after)
}

func rewrite(content []byte, change func(root *yaml.Node)) ([]byte, error) {
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(content))
	if err := decoder.Decode(&document); err != nil {
		return nil, err
	}
	root := document.Content[0]
	if root.Kind != yaml.MappingNode || !errors.Is(decoder.Decode(new(yaml.Node)), io.EOF) {
		return nil, errors.New("it is not a single YAML mapping")
	}
	shared := func(key string) bool {
		return field(root, key) != nil && (field(root, key).Alias != nil || field(root, key).Anchor != "")
	}
	if field(root, "<<") != nil || slices.ContainsFunc([]string{"clusters", "contexts", "current-context"}, shared) {
		return nil, errors.New("it shares its lists through YAML anchors")
	}
	change(root)
	var edited bytes.Buffer
	encoder := yaml.NewEncoder(&edited)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := errors.Join(encoder.Encode(&document), encoder.Close()); err != nil {
		return nil, err
	}
	_, err := clientcmd.Load(edited.Bytes())
	return edited.Bytes(), err
}

// replace renames a whole new file over the old, so that a crash leaves one or the other. A link and the mode stay.
func replace(path string, content []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only", path)
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".kubeconfig-*")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Chmod(info.Mode().Perm()), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

func text(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func field(mapping *yaml.Node, key string) *yaml.Node {
	for pair := range slices.Chunk(mapping.Content, 2) {
		if len(pair) == 2 && pair[0].Value == key {
			return pair[1]
		}
	}
	return nil
}

// ensure returns the value of a key, which it adds if it is absent or null.
func ensure(mapping *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	value := field(mapping, key)
	if value == nil {
		value = &yaml.Node{}
		mapping.Content = append(mapping.Content, text(key), value)
	}
	if value.Kind != kind {
		value.Kind, value.Tag, value.Value, value.Style = kind, "", "", 0
	}
	return value
}

// set adds no key for an empty value. It quotes, since kubectl reads words such as "no" as booleans.
func set(mapping *yaml.Node, key, value string) {
	if value != "" || field(mapping, key) != nil {
		node := ensure(mapping, key, yaml.ScalarNode)
		node.Tag, node.Value, node.Style = "!!str", value, yaml.DoubleQuotedStyle
	}
}

// entry returns the body of the item of that name in a list, which it adds if need be.
func entry(parent *yaml.Node, list, body, name string) (_ *yaml.Node, isNew bool) {
	items := ensure(parent, list, yaml.SequenceNode)
	for _, item := range items.Content {
		if found := field(item, "name"); found != nil && found.Value == name {
			return ensure(item, body, yaml.MappingNode), false
		}
	}
	item := &yaml.Node{Kind: yaml.MappingNode}
	items.Content = append(items.Content, item)
	set(item, "name", name)
	return ensure(item, body, yaml.MappingNode), true
}
