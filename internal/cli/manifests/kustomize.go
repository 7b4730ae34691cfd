package manifests

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"
)

func isKustomization(name string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), name)
}

// kustomizationIn returns the path of a folder's kustomization, or "".
func kustomizationIn(folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
			return filepath.Join(folder, name)
		}
	}
	return ""
}

// rootsAmong returns those of the kustomizations that no other uses. A component is never applied alone.
func rootsAmong(folders []string) []string {
	used, followed := sets.New[string](), sets.New[string]()
	var follow func(folder string)
	follow = func(folder string) {
		file, own := kustomizationIn(folder), realPath(folder)
		if file == "" || followed.Has(own) {
			return
		}
		followed.Insert(own)
		// Rendering reports what is wrong with the file.
		var k types.Kustomization
		text, _ := (&reader{}).load(file)
		_ = k.Unmarshal(text)
		k.FixKustomization()
		if k.Kind == types.ComponentKind {
			used.Insert(own)
		}
		for _, entry := range slices.Concat(k.Resources, k.Components, k.Generators, k.Transformers) {
			used.Insert(realPath(filepath.Join(folder, entry)))
			follow(filepath.Join(folder, entry))
		}
	}
	for _, folder := range folders {
		follow(folder)
	}
	roots := slices.DeleteFunc(slices.Clone(folders), func(folder string) bool { return used.Has(realPath(folder)) })
	if len(roots) == 0 {
		// They use each other, which rendering reports.
		return folders
	}
	return roots
}

// rendering is the file system of one run of Kustomize.
type rendering struct {
	filesys.FileSystem

	reader *reader
	// top is the folder that was named, and root the one that is rendered. Kustomize knows that as realRoot.
	top, root, realRoot string
	// files has the text of each, in the order of reading.
	files []sourceFile
	// fault is the first error in a file, which says more than Kustomize's. One that is fatal is about a limit.
	fault, fatal error
}

// render adds the objects of a kustomization.
func (r *reader) render(top, root string) error {
	run := &rendering{FileSystem: filesys.MakeFsOnDisk(), reader: r, top: top, root: root, realRoot: realPath(root)}
	resources, err := run.kustomize()
	switch {
	case run.fatal != nil:
		return run.fatal
	case err == nil:
		return run.addAll(resources)
	case run.fault != nil:
		err = run.fault
	}
	if root == top || slices.ContainsFunc(run.files, func(file sourceFile) bool { return mentionsTenancy(file.text) }) {
		return fmt.Errorf("%s: the kustomization cannot be rendered: %w", root, err)
	}
	r.gap("the kustomization in %s cannot be rendered; mend it, or use --exclude: %v", root, err)
	return nil
}

// kustomizing serializes Kustomize, which has global state.
var kustomizing sync.Mutex

func (run *rendering) kustomize() (resmap.ResMap, error) {
	kustomizing.Lock()
	defer kustomizing.Unlock()
	// Kustomize fetches any path that is a URL, in patches and plugins too, and has no setting against that.
	online := http.DefaultTransport
	defer func() { http.DefaultTransport = online }()
	http.DefaultTransport = offline{}

	options := krusty.MakeDefaultOptions()
	// kubectl sorts in this way, and Flux allows files from outside the root.
	options.Reorder, options.LoadRestrictions = krusty.ReorderOptionUnspecified, types.LoadRestrictionsNone
	return krusty.MakeKustomizer(options).Run(run, run.realRoot)
}

type offline struct{}

func (offline) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("tenure fetches nothing; keep a copy in the repository")
}

// shown spells a path as the user named the root.
func (run *rendering) shown(path string) string {
	relative, _ := filepath.Rel(run.realRoot, path)
	return filepath.Join(run.root, relative)
}

// ReadFile holds Kustomize to the limits and encodings of other manifests.
func (run *rendering) ReadFile(path string) ([]byte, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, fileError(run.shown(path), errors.Join(err, os.ErrNotExist))
	}
	opened, err := os.Open(path)
	if err != nil {
		return nil, fileError(run.shown(path), err)
	}
	defer opened.Close()
	file := sourceFile{path: run.shown(path)}
	content, err := run.reader.readBytes(file.path, opened)
	if err != nil {
		run.fatal = err
		return nil, err
	}
	run.reader.rendered.Insert(realPath(path))
	if file.text, err = decodeText(file.path, content); err == nil {
		if file.documents, err = run.reader.parser.parse(file.text); err != nil {
			err = fmt.Errorf("%s:%w", file.path, err)
		}
	}
	run.files = append(run.files, file)
	if _, located := errors.AsType[lineError](err); err != nil && !located {
		run.fatal = err
		return nil, err
	} else if run.fault == nil && isManifestName(path) {
		run.fault = err
	}
	if isKustomization(filepath.Base(path)) {
		return run.localized(file)
	}
	return file.text, nil
}

// localized returns a kustomization that records origins, and lacks what needs a network, a program or is excluded.
func (run *rendering) localized(file sourceFile) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(file.text); err != nil {
		run.fault = fmt.Errorf("%s: %w", file.path, err)
		return nil, run.fault
	}
	if k.CheckEmpty() != nil {
		return file.text, nil //nolint:nilerr // Kustomize itself reports that.
	}
	k.FixKustomization()
	k.Bases, k.BuildMetadata = nil, append(k.BuildMetadata, types.OriginAnnotations) //nolint:staticcheck // They have moved to Resources.
	for _, entries := range []*[]string{&k.Resources, &k.Components, &k.Generators, &k.Transformers, &k.Validators} {
		*entries = slices.DeleteFunc(*entries, func(entry string) bool { return run.dropsRemote(file.path, entry) })
	}
	for _, entries := range []*[]string{&k.Generators, &k.Transformers, &k.Validators} {
		*entries = slices.DeleteFunc(*entries, func(entry string) bool { return run.dropsPlugin(file.path, entry) })
	}
	for _, chart := range k.HelmCharts {
		if !run.reader.excluded.match(chart.Name) {
			run.reader.gap("%s: the Helm chart %q is not rendered; if it has nothing of tenancy, use --exclude with its name", file.path, chart.Name)
		}
	}
	k.HelmCharts = nil
	return yaml.Marshal(k)
}

// remote matches all that Kustomize would clone or download.
var remote = regexp.MustCompile(`(?i)^(?:git::|[a-z]+://|[a-z][a-z0-9-]*@|github\.com[:/])`)

// credentials are those in a URL.
var credentials = regexp.MustCompile(`//[^/]*@`)

func (run *rendering) dropsRemote(kustomization, entry string) bool {
	if !remote.MatchString(entry) {
		return run.reader.excluded.cover(run.top, filepath.Join(filepath.Dir(kustomization), entry))
	}
	if shown, _, _ := strings.Cut(credentials.ReplaceAllString(entry, "//"), "?"); !run.reader.excluded.match(shown) {
		run.reader.gap("%s: %s is not fetched; keep a copy in the repository, or use --exclude", kustomization, shown)
	}
	return true
}

// dropsPlugin leaves out a generator or transformer that is a program. The entry is a path, or the configuration itself.
func (run *rendering) dropsPlugin(kustomization, entry string) bool {
	path := filepath.Join(filepath.Dir(kustomization), entry)
	text, err := (&reader{}).load(path)
	if err != nil {
		text = []byte(entry)
	}
	var plugin types.TypeMeta
	if yaml.Unmarshal(text, &plugin) != nil || plugin.APIVersion == "" || plugin.APIVersion == konfig.BuiltinPluginApiVersion {
		return false
	}
	run.reader.rendered.Insert(realPath(path))
	if strings.Contains(strings.ToLower(plugin.Kind), "sops") {
		run.reader.note("%s: the Secrets of the generator %s are skipped", kustomization, plugin.Kind)
	} else {
		run.reader.gap("%s: the plugin %s is not run; give the output of kustomize build instead", kustomization, plugin.Kind)
	}
	return true
}
