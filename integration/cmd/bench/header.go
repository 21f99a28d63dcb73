package main

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
)

const howToRead = `Contenders take turns in short rounds, each on a new handle and after a warm-up. A figure is the
median round's. A ratio is the median of the rounds' own ratios, with their range; above 1, pooledmysql is
ahead. A limit, such as "at most 12", is judged on the worst round, which is then the one shown.`

func (b *bench) printHeader() {
	command := "make bench"
	if len(os.Args) > 1 {
		command += " ARGS='" + strings.Join(os.Args[1:], " ") + "'"
	}
	fmt.Println(strings.Join([]string{
		cells("Setting", "Value"),
		cells("---", "---"),
		cells("CPU", fmt.Sprintf("%s, %d cores, shared by the client and the server", cpuModel(), runtime.NumCPU())),
		cells("Go", runtime.Version()+" "+runtime.GOOS+"/"+runtime.GOARCH),
		cells("Server", fmt.Sprintf("%s, a process on loopback, `max_connections=%d`", b.serverVersion(), maxConnections)),
		cells("Data folder", folderKind(b.server.DataDir)),
		cells("Command", "`"+command+"`"),
		"", howToRead, "",
	}, "\n"))
}

func (b *bench) serverVersion() string {
	var version string
	check(b.server.Admin.QueryRow("SELECT VERSION()").Scan(&version))
	if number, _, ok := strings.Cut(version, "-MariaDB"); ok {
		return "MariaDB " + number
	}
	return "MySQL " + version
}

func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // only Linux has it
	if m := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(info); m != nil {
		return string(m[1])
	}
	return runtime.GOARCH
}

func folderKind(dir string) string {
	const tmpfsMagic = 0x01021994
	var fs syscall.Statfs_t
	check(syscall.Statfs(dir, &fs))
	if fs.Type == tmpfsMagic {
		return "in memory (tmpfs), so a commit waits for no disk"
	}
	return "on disk"
}
