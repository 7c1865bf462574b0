package judge_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/kedahealth/kedahealth/internal/corpus"
	"github.com/kedahealth/kedahealth/internal/monitor/cache"
	"github.com/kedahealth/kedahealth/internal/monitor/judge"
	"github.com/kedahealth/kedahealth/internal/monitor/store"
)

// BenchmarkLoad packs and judges 10,000 recorded ScaledObjects, each with its HPA and Deployment. It is for profiles.
func BenchmarkLoad(b *testing.B) {
	const name = recordings + "so-active.settled.yaml"
	for b.Loop() {
		f := &fixture{store: store.New(store.Cluster)}
		f.Judge = judge.New(f.store, f, judge.Options{})
		for _, kind := range []string{"ScaledObject", "HorizontalPodAutoscaler", "Deployment"} {
			u := corpus.Object(b, name, kind)
			for i := range 10000 {
				u.SetNamespace(fmt.Sprint("load-", i))
				obj, err := cache.Pack(u)
				if err != nil {
					b.Fatal(err)
				}
				f.Put(obj)
			}
		}
		ctx, stop := context.WithCancel(b.Context())
		go f.Run(ctx)
		for !f.store.Source().Loaded {
			time.Sleep(time.Millisecond)
		}
		stop()
	}
}
