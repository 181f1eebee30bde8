package govern

import "context"

type cancellationKey struct{}

// WithCancellation returns a context that ends when the caller hangs up, as ctx
// does, or cancels the call in so many words. WithoutHangUp tells the two apart.
func WithCancellation(ctx context.Context) (context.Context, context.CancelFunc) {
	cancelled, markCancelled := context.WithCancel(context.Background())
	ctx, end := context.WithCancel(context.WithValue(ctx, cancellationKey{}, cancelled))
	return ctx, func() {
		markCancelled()
		end()
	}
}

// WithoutHangUp returns a context that only the caller's cancellation ends.
func WithoutHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	cancelled, ok := ctx.Value(cancellationKey{}).(context.Context)
	ctx, end := context.WithCancel(context.WithoutCancel(ctx))
	if ok {
		context.AfterFunc(cancelled, end)
	}
	return ctx, end
}

func isCancelled(ctx context.Context) bool {
	cancelled, ok := ctx.Value(cancellationKey{}).(context.Context)
	return ok && cancelled.Err() != nil
}
