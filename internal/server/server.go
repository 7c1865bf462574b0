// Package server is the status service. It joins its parts, each a package below this one, and owns the listener.
//
// A monitor writes verdicts and findings to its store.
// The api, the metrics and the page only read that; auth decides how much of it a caller sees.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/errgroup"

	"github.com/kedahealth/kedahealth/internal/monitor"
	"github.com/kedahealth/kedahealth/internal/server/api"
	"github.com/kedahealth/kedahealth/internal/server/auth"
	"github.com/kedahealth/kedahealth/internal/server/metrics"
	"github.com/kedahealth/kedahealth/internal/server/page"
)

const (
	connectionLimit = 2048
	headerLimit     = 64 << 10
	readTimeout     = 10 * time.Second
	writeTimeout    = 30 * time.Second
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = 10 * time.Second
	heartbeat       = 10 * time.Second
)

// Options configures a service.
type Options struct {
	Monitor *monitor.Monitor
	// Reviewer is nil to let every caller see everything.
	Reviewer *auth.Reviewer
	// BasePath, from CleanBasePath, is a prefix under which every route is served as well.
	BasePath string
	// LocalHostsOnly refuses requests that name any host but this machine.
	LocalHostsOnly bool
	// TLS is nil for plain HTTP.
	TLS     *tls.Config
	Version string
	Log     *slog.Logger
}

// Run serves until the context ends, and then lets the requests under way finish. It closes the listener.
func Run(ctx context.Context, listener net.Listener, options Options) error {
	group, ctx := errgroup.WithContext(ctx)

	mux := http.NewServeMux()
	page.Register(mux)
	api.Register(mux, api.Options{
		Store: options.Monitor.Store, Metrics: metrics.New(options.Version), Chain: options.Monitor.Chain, Reviewer: options.Reviewer,
		Stopping: ctx.Done(), WriteTimeout: writeTimeout, Heartbeat: heartbeat, Log: options.Log,
	})
	server := &http.Server{
		Handler: frontDoor(mux, options), TLSConfig: options.TLS, MaxHeaderBytes: headerLimit,
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(options.Log.Handler(), slog.LevelWarn),
	}

	group.Go(func() error {
		options.Monitor.Run(ctx)
		return nil
	})
	group.Go(func() error { return serve(server, netutil.LimitListener(listener, connectionLimit)) })
	group.Go(func() error {
		<-ctx.Done()
		grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if server.Shutdown(grace) != nil {
			options.Log.Warn("Closing the connections that did not finish in time")
			return server.Close()
		}
		return nil
	})
	return group.Wait()
}

func serve(server *http.Server, listener net.Listener) (err error) {
	if server.TLSConfig != nil {
		err = server.ServeTLS(listener, "", "")
	} else {
		err = server.Serve(listener)
	}
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}
