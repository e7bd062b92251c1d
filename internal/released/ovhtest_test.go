package released

import (
	"net/http"
	"time"

	"terraform-provider-ensure/backends/ovh/ovhtest"
)

const (
	_ string          = ovhtest.AccessToken
	_ string          = ovhtest.ApplicationKey
	_ string          = ovhtest.ApplicationSecret
	_ ovhtest.Outcome = ovhtest.Cancelled
	_ string          = ovhtest.ClientID
	_ string          = ovhtest.ClientSecret
	_ string          = ovhtest.ConsumerKey
	_ string          = ovhtest.DefaultRegion
	_ ovhtest.Outcome = ovhtest.Done
	_ string          = ovhtest.OtherVRack
	_ ovhtest.Outcome = ovhtest.Stuck
	_ int             = ovhtest.VLAN
	_ string          = ovhtest.VRack
	_ ovhtest.Outcome = ovhtest.Vanished
	_ string          = ovhtest.Zone
)

var (
	_ = is[*string](&new(ovhtest.Member).Kind)
	_ = is[*string](&new(ovhtest.Member).ID)
	_ map[ovhtest.Member]bool
	_ = is[func(ovhtest.Options) *ovhtest.Simulator](ovhtest.New)
	_ = is[*time.Duration](&new(ovhtest.Options).TaskDuration)
	_ = is[*time.Duration](&new(ovhtest.Options).KeepFinished)
	_ = is[*bool](&new(ovhtest.Options).EarlyMembership)
	_ = is[*time.Duration](&new(ovhtest.Options).MembershipLag)
	_ = is[*int](&new(ovhtest.Options).ConflictStatus)
	_ = is[*string](&new(ovhtest.Options).TaskNoun)
	_ = is[*bool](&new(ovhtest.Options).NullServiceName)
	_ = is[*bool](&new(ovhtest.Options).NullTargetDomain)
	_ = is[*time.Duration](&new(ovhtest.Options).ClockSkew)
	_ = is[*func(http.Handler) http.Handler](&new(ovhtest.Options).Middleware)
	_ = (*ovhtest.Outcome)((*int)(nil))
	_ = is[func(string) ovhtest.Member](ovhtest.Project)
	_ = is[*string](&new(ovhtest.Request).Method)
	_ = is[*string](&new(ovhtest.Request).Path)
	_ = is[*string](&new(ovhtest.Request).Body)
	_ = is[*int](&new(ovhtest.Request).Status)
	_ = is[*string](&new(ovhtest.Request).Reply)
	_ map[ovhtest.Request]bool
	_ = is[**ovhtest.Simulator](&new(ovhtest.Server).Simulator)
	_ = is[*string](&new(ovhtest.Server).URL)
	_ = is[func(ovhtest.Server, string)](ovhtest.Server.AddVRack)
	_ = is[func(ovhtest.Server, string, ovhtest.Member)](ovhtest.Server.Attach)
	_ = is[func(*ovhtest.Server)]((*ovhtest.Server).Close)
	_ = is[func(ovhtest.Server, func(*ovhtest.Options))](ovhtest.Server.Configure)
	_ = is[func(ovhtest.Server, ...string)](ovhtest.Server.Deny)
	_ = is[func(ovhtest.Server, ovhtest.Member)](ovhtest.Server.Detach)
	_ = is[func(*ovhtest.Server) string]((*ovhtest.Server).Endpoint)
	_ = is[func(*ovhtest.Server) []string]((*ovhtest.Server).Env)
	_ = is[func(ovhtest.Server, string)](ovhtest.Server.Expire)
	_ = is[func(ovhtest.Server)](ovhtest.Server.ExpireTokens)
	_ = is[func(ovhtest.Server, ovhtest.Member) string](ovhtest.Server.Holder)
	_ = is[func(ovhtest.Server, ...ovhtest.Outcome)](ovhtest.Server.NextTasks)
	_ = is[func(ovhtest.Server, string)](ovhtest.Server.RemoveVRack)
	_ = is[func(ovhtest.Server) []ovhtest.Request](ovhtest.Server.Requests)
	_ = is[func(ovhtest.Server, bool)](ovhtest.Server.Revoke)
	_ = is[func(ovhtest.Server, http.ResponseWriter, *http.Request)](ovhtest.Server.ServeHTTP)
	_ = is[func(ovhtest.Server, string, ovhtest.Member)](ovhtest.Server.StartAttach)
	_ = is[func(ovhtest.Server, string, ovhtest.Member)](ovhtest.Server.StartDetach)
	_ = is[func(ovhtest.Server, ovhtest.Member)](ovhtest.Server.Terminate)
	_ = is[func(*ovhtest.Server) string]((*ovhtest.Server).TokenURL)
	_ = is[func(ovhtest.Server)](ovhtest.Server.Unstick)
	_ = is[func(ovhtest.Server) []ovhtest.Request](ovhtest.Server.Writes)
	_ ovhtest.Simulator
	_ = is[func(*ovhtest.Simulator, string)]((*ovhtest.Simulator).AddVRack)
	_ = is[func(*ovhtest.Simulator, string, ovhtest.Member)]((*ovhtest.Simulator).Attach)
	_ = is[func(*ovhtest.Simulator, func(*ovhtest.Options))]((*ovhtest.Simulator).Configure)
	_ = is[func(*ovhtest.Simulator, ...string)]((*ovhtest.Simulator).Deny)
	_ = is[func(*ovhtest.Simulator, ovhtest.Member)]((*ovhtest.Simulator).Detach)
	_ = is[func(*ovhtest.Simulator, string)]((*ovhtest.Simulator).Expire)
	_ = is[func(*ovhtest.Simulator)]((*ovhtest.Simulator).ExpireTokens)
	_ = is[func(*ovhtest.Simulator, ovhtest.Member) string]((*ovhtest.Simulator).Holder)
	_ = is[func(*ovhtest.Simulator, ...ovhtest.Outcome)]((*ovhtest.Simulator).NextTasks)
	_ = is[func(*ovhtest.Simulator, string)]((*ovhtest.Simulator).RemoveVRack)
	_ = is[func(*ovhtest.Simulator) []ovhtest.Request]((*ovhtest.Simulator).Requests)
	_ = is[func(*ovhtest.Simulator, bool)]((*ovhtest.Simulator).Revoke)
	_ = is[func(*ovhtest.Simulator, http.ResponseWriter, *http.Request)]((*ovhtest.Simulator).ServeHTTP)
	_ = is[func(*ovhtest.Simulator, string, ovhtest.Member)]((*ovhtest.Simulator).StartAttach)
	_ = is[func(*ovhtest.Simulator, string, ovhtest.Member)]((*ovhtest.Simulator).StartDetach)
	_ = is[func(*ovhtest.Simulator, ovhtest.Member)]((*ovhtest.Simulator).Terminate)
	_ = is[func(*ovhtest.Simulator)]((*ovhtest.Simulator).Unstick)
	_ = is[func(*ovhtest.Simulator) []ovhtest.Request]((*ovhtest.Simulator).Writes)
	_ = is[func(ovhtest.Options) *ovhtest.Server](ovhtest.Start)
)
