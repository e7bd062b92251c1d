package wait_test

import (
	"context"
	"fmt"
	"time"

	"terraform-provider-ensure/backends/wait"
)

func ExampleStateChangeConf() {
	type task struct {
		status  string
		percent int
	}
	replies := []task{{"todo", 0}, {"doing", 60}, {"done", 100}}

	conf := wait.StateChangeConf[task, string]{
		Pending: []string{"todo", "doing"},
		Target:  []string{"done"},
		Failed:  []string{"cancelled"},
		Refresh: func(context.Context) (task, string, error) {
			next := replies[0]
			replies = replies[1:]
			return next, next.status, nil
		},
		Describe:     func(t task) string { return fmt.Sprintf("the task is %s (%d%%)", t.status, t.percent) },
		Timeout:      time.Minute,
		PollInterval: time.Nanosecond,
	}
	ctx := wait.WithProgress(context.Background(), func(line string) { fmt.Println(line) })
	last, err := conf.WaitForStateContext(ctx)
	fmt.Println(last.percent, err)
	// Output:
	// waiting: the task is todo (0%)
	// waiting: the task is doing (60%)
	// 100 <nil>
}
