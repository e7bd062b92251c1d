package ovh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	govh "github.com/ovh/go-ovh/ovh"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// session is what authentication must first learn from the server.
type session struct {
	clockOffset time.Duration // How far the API's clock is ahead of ours.
	token       *oauth2.Token // An OAuth2 client's.
}

// authenticate returns the current session, and fetches one if there is none or
// it is stale. Callers take turns, so parallel resources share one fetch.
func (c *Client) authenticate(ctx context.Context, stale *session) (*session, error) {
	select {
	case c.sessionLock <- struct{}{}:
		defer func() { <-c.sessionLock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if s := c.session; s != nil && s != stale && (s.token == nil || s.token.Valid()) {
		return s, nil
	}
	var s session
	var err error
	switch {
	case c.config.ApplicationKey != "":
		s.clockOffset, err = c.fetchClockOffset(ctx)
	case c.config.ClientID != "":
		s.token, err = c.fetchToken(ctx)
	}
	if err != nil {
		return nil, err
	}
	c.session = &s
	return c.session, nil
}

func (c *Client) fetchClockOffset(ctx context.Context) (time.Duration, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.endpoint+"/auth/time", nil)
	if err != nil {
		return 0, err
	}
	var seconds int64
	err = c.send(req, &seconds)
	if refusal, ok := errors.AsType[*apiError](err); ok {
		// Not wrapped: its status must not be taken for that of the call being signed.
		return 0, fmt.Errorf("reading OVHcloud's clock at %s: %s. Check endpoint (or OVH_ENDPOINT). If it is a URL, it must end in /1.0",
			c.endpoint, refusal.answer())
	} else if err != nil {
		return 0, err
	}
	return time.Until(time.Unix(seconds, 0)), nil
}

func (c *Client) fetchToken(ctx context.Context) (*oauth2.Token, error) {
	grant := clientcredentials.Config{
		ClientID:     c.config.ClientID,
		ClientSecret: c.config.ClientSecret,
		TokenURL:     c.config.TokenURL,
		Scopes:       []string{"all"},
		AuthStyle:    oauth2.AuthStyleInParams,
	}
	token, err := grant.Token(context.WithValue(ctx, oauth2.HTTPClient, c.tokenHTTP))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// Its own text quotes the whole reply.
		return nil, fmt.Errorf("%w: %s answered %s %s. Check client_id and client_secret (or OVH_CLIENT_ID and OVH_CLIENT_SECRET)",
			ErrCredentials, grant.TokenURL, refusal.Response.Status, c.sanitize(refusal.ErrorCode))
	} else if err != nil {
		return nil, fmt.Errorf("getting an OAuth2 token for OVHcloud: %w", err)
	}
	c.issuedToken.Store(&token.AccessToken)
	return token, nil
}

// newRequest has go-ovh build and sign a request. A go-ovh client writes to
// itself on every call, so each request gets its own, which never reaches the
// network: its one call, for the time, is answered from the session.
func (c *Client) newRequest(ctx context.Context, s *session, method, path string, body any) (*http.Request, error) {
	signer := govh.Client{
		AppKey:      c.config.ApplicationKey,
		AppSecret:   c.config.ApplicationSecret,
		ConsumerKey: c.config.ConsumerKey,
		AccessToken: c.config.AccessToken,
		UserAgent:   c.config.UserAgent,
		Client:      &http.Client{Transport: knownClock(s.clockOffset)},
	}
	if s.token != nil {
		signer.AccessToken = s.token.AccessToken
	}
	if err := signer.SetEndpoint(c.endpoint); err != nil {
		return nil, err
	}
	req, err := signer.NewRequest(method, path, body, true)
	if err != nil {
		return nil, err
	}
	return req.WithContext(ctx), nil
}

// knownClock answers any request with the API's time, given its offset.
type knownClock time.Duration

func (offset knownClock) RoundTrip(*http.Request) (*http.Response, error) {
	now := strconv.FormatInt(time.Now().Add(time.Duration(offset)).Round(time.Second).Unix(), 10)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(now))}, nil
}

// needsRefresh reports whether a new session could fix a refusal.
func (s *session) needsRefresh(err error) bool {
	refusal, ok := errors.AsType[*apiError](err)
	return ok &&
		(refusal.Code == "QUERY_TIME_OUT" || s.token != nil && refusal.status == http.StatusUnauthorized)
}
