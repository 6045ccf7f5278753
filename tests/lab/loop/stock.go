// An HTTP service whose handlers pass each request to a pool of six threads. An answer says who worked on it.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

type job struct {
	Threads  map[string]int           `json:"threads"`
	Steps    map[string]time.Duration `json:"steps"`
	kind     string
	argument int
	queued   time.Time
	done     chan bool
}

var (
	jobs   = make(chan *job, 256)
	ledger sync.Mutex
)

// block keeps the thread in a system call, as a blocking driver does.
func block(ms int) {
	left := syscall.NsecToTimespec(int64(ms) * 1e6)
	for syscall.Nanosleep(&left, &left) == syscall.EINTR {
	}
}

//go:noinline
func rankOffers(ms int) (best int) {
	for end := time.Now().Add(time.Duration(ms) * time.Millisecond); time.Now().Before(end); {
		for i := 0; i < 100000; i++ {
			best = best*31 + i
		}
	}
	return best
}

func (j *job) work() {
	begin := time.Now()
	j.Steps["stock_queue"] = begin.Sub(j.queued)
	switch j.kind {
	case "item":
		block(20 + j.argument/2)
	case "report":
		block(j.argument)
	case "offers":
		rankOffers(j.argument / 20)
		j.Steps["rank"] = time.Since(begin)
	case "reserve":
		ledger.Lock()
		j.Steps["mutex"] = time.Since(begin)
		ledger.Unlock()
	case "audit":
		ledger.Lock()
		block(j.argument)
		ledger.Unlock()
	}
}

func worker() {
	runtime.LockOSThread()
	for j := range jobs {
		j.Threads["backend"] = syscall.Gettid()
		j.work()
		j.done <- true
	}
}

func serve(w http.ResponseWriter, r *http.Request) {
	parts := strings.Split(r.URL.Path, "/")
	argument, _ := strconv.Atoi(parts[2])
	j := &job{map[string]int{"reader": syscall.Gettid()}, map[string]time.Duration{}, parts[1], argument, time.Now(), make(chan bool, 1)}
	jobs <- j
	<-j.done
	j.Threads["writer"] = syscall.Gettid()
	json.NewEncoder(w).Encode(j)
}

func main() {
	for i := 0; i < 6; i++ {
		go worker()
	}
	log.Fatal(http.ListenAndServe("192.0.2.30:9000", http.HandlerFunc(serve)))
}
