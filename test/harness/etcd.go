package harness

import (
	"bytes"
	"encoding/binary"
	"io"
	"net/http"
	"strconv"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"k8s.io/client-go/rest"
)

// CompactEtcd makes etcd forget its history before a resource version. It works while the API server is away.
func (c *Cluster) CompactEtcd(t *testing.T, version string) {
	t.Helper()
	revision, err := strconv.ParseUint(version, 10, 64)
	Must(t, err)
	config := c.ControlPlane.Etcd()
	client, err := rest.HTTPClientFor(config)
	Must(t, err)

	// One gRPC call is not worth etcd's client: a CompactionRequest, in an uncompressed frame.
	message := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), revision)
	frame := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, config.Host+"/etcdserverpb.KV/Compact", bytes.NewReader(frame))
	Must(t, err)
	request.Header.Set("Content-Type", "application/grpc")
	response, err := client.Do(request)
	Must(t, err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	Must(t, err)
	if response.Trailer.Get("Grpc-Status") != "0" {
		t.Fatalf("etcd did not compact to %d: %s %v %v", revision, response.Status, response.Header, response.Trailer)
	}
}
