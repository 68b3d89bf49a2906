package testbed

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
)

// ErrNoSeaweed says that SeaweedFS is not on this machine. Debian has no package of it, so no test can insist on it.
var ErrNoSeaweed = errors.New("SeaweedFS is not installed; put weed on the PATH, or install micromamba and run `make testbed`")

// StartBucket starts SeaweedFS, an S3-compatible store that checks signatures. The Site's URL is that
// of a bucket, whose access key is Username and whose secret key is Password.
func StartBucket(ctx context.Context) (*Site, error) {
	_, file, _, _ := runtime.Caller(0)
	weed, err := exec.LookPath(filepath.Join(filepath.Dir(file), "../../.tools/s3/bin/weed"))
	if err != nil {
		if weed, err = exec.LookPath("weed"); err != nil {
			return nil, ErrNoSeaweed
		}
	}
	dir, err := os.MkdirTemp("", "bridle-testbed-")
	if err != nil {
		return nil, err
	}
	command := []string{
		"timeout", "--kill-after=0.1", "1d", // or else it takes half a minute to stop
		"env", "AWS_ACCESS_KEY_ID=" + Username, "AWS_SECRET_ACCESS_KEY=" + Password, weed, "server", "-dir=" + dir, "-ip=127.0.0.1", "-master.telemetry=false",
		"-master.peers=none", "-master.volumeSizeLimitMB=256", "-volume.max=20", "-volume.minFreeSpace=0",
		"-filer.localSocket=" + dir + "/filer", "-s3", "-s3.localSocket=" + dir + "/s3", "-s3.port.iceberg=0",
	}
	servers := []string{"s3", "master", "volume", "filer"}
	ports, err := freePorts(2 * len(servers)) // it cannot choose its own
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	for i, name := range servers {
		command = append(command, fmt.Sprintf("-%s.port=%d", name, ports[2*i]), fmt.Sprintf("-%s.port.grpc=%d", name, ports[2*i+1]))
	}
	site, err := run(ctx, dir, regexp.MustCompile(`Start Seaweed S3 API Server`), command)
	if err != nil {
		return nil, err
	}
	stop := site.stop
	site.stop = func() error {
		err := stop()
		for i, name := range servers {
			_ = os.Remove(fmt.Sprintf("/tmp/seaweedfs-%s-grpc-%d.sock", name, ports[2*i+1])) // no flag moves them
		}
		return err
	}
	site.URL = fmt.Sprintf("http://127.0.0.1:%d/bridle", ports[0]) // its first object makes it
	return site, nil
}

func freePorts(n int) (ports []int, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
