package ovhtest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"
)

func (s *Simulator) listVRacks(call) *reply {
	if refusal := s.authorize("vrack:apiovh:get"); refusal != nil {
		return refusal
	}
	return success(s.vracks)
}

func (s *Simulator) projectVRack(c call) *reply {
	if refusal := s.authorize("publicCloudProject:apiovh:vrack/get"); refusal != nil {
		return refusal
	}
	m := Project(c.PathValue("id"))
	if s.terminated[m] {
		return noSuchService()
	}
	vrack := s.visible(m).vrack
	if vrack == "" {
		return notFound("Your project is not attached to a vRack")
	}
	return success(map[string]string{"id": vrack, "name": "", "description": ""})
}

func (s *Simulator) interfaceVRack(c call) *reply {
	if refusal := s.authorize("dedicatedServer:apiovh:virtualNetworkInterface/get"); refusal != nil {
		return refusal
	}
	m := Member{"dedicatedServerInterface", c.PathValue("id")}.canonical()
	if s.terminated[m] {
		return noSuchObject("uuid", m.ID)
	}
	body := map[string]any{"uuid": m.ID, "mode": "vrack", "vrack": nil}
	if vrack := s.visible(m).vrack; vrack != "" {
		body["vrack"] = vrack
	}
	return success(body)
}

func (s *Simulator) listTasks(c call) *reply {
	ids := []int64{}
	for _, t := range s.tasks {
		if t.vrack == c.PathValue("vrack") && s.shown(t, time.Now()) {
			ids = append(ids, t.id)
		}
	}
	return success(ids)
}

func (s *Simulator) getTask(c call) *reply {
	id, err := strconv.ParseInt(c.PathValue("id"), 10, 64)
	if err != nil {
		return badRequest("[taskId] Given data is not valid for type long")
	}
	now := time.Now()
	for _, t := range s.tasks {
		if t.id == id && t.vrack == c.PathValue("vrack") && s.shown(t, now) {
			return success(s.describeTask(t, t.status(now)))
		}
	}
	return noSuchObject("taskId", c.PathValue("id"))
}

func (s *Simulator) listMembers(kind string) route {
	return func(c call) *reply {
		candidates := slices.Collect(maps.Keys(s.members))
		for _, t := range s.tasks {
			candidates = append(candidates, t.member)
		}
		ids := []string{}
		for _, m := range candidates {
			if m.Kind == kind && s.visible(m).vrack == c.PathValue("vrack") {
				ids = append(ids, m.ID)
			}
		}
		slices.Sort(ids)
		return success(slices.Compact(ids))
	}
}

func (s *Simulator) getMember(kind string) route {
	return func(c call) *reply {
		m := Member{kind, c.PathValue("id")}.canonical()
		in := s.visible(m)
		switch {
		case !m.wellFormed():
			return badRequest("[" + kind + "] Given data is not valid")
		case in.vrack != c.PathValue("vrack"):
			return noSuchObject(kind, m.ID)
		}
		return success(describeMember(m, in))
	}
}

func (s *Simulator) attach(kind string) route {
	parameter := kinds[kind].parameter
	return func(c call) *reply {
		var body map[string]string
		if err := json.Unmarshal(c.body, &body); err != nil {
			return badRequest("Invalid JSON received")
		}
		for name := range body {
			if name != parameter && (name != "region" || kind != "ip") {
				return badRequest("Received not described parameters: (" + name + ")")
			}
		}
		vrack, m := c.PathValue("vrack"), Member{kind, body[parameter]}.canonical()
		switch {
		case !m.wellFormed():
			return badRequest("[" + parameter + "] Given data is not valid")
		case s.terminated[m]:
			return noSuchObject(parameter, m.ID)
		case s.expired[m.ID]:
			return expiredService()
		case s.busy(m) != nil:
			return s.conflict("A task is already pending for this service")
		case s.members[m].vrack == vrack:
			return s.conflict("This service is already on this vRack")
		case s.members[m].vrack != "":
			return s.conflict("This service is already on a private network")
		}
		return success(s.describeTask(s.submit(vrack, m, body["region"], true), "init"))
	}
}

func (s *Simulator) detach(kind string) route {
	return func(c call) *reply {
		vrack, m := c.PathValue("vrack"), Member{kind, c.PathValue("id")}.canonical()
		switch {
		case !m.wellFormed():
			return badRequest("[" + kind + "] Given data is not valid")
		case s.visible(m).vrack != vrack:
			return noSuchObject(kind, m.ID)
		case s.expired[m.ID]:
			return expiredService()
		case s.busy(m) != nil:
			return s.conflict("A task is already pending for this service")
		}
		return success(s.describeTask(s.submit(vrack, m, "", false), "init"))
	}
}

func (s *Simulator) conflict(message string) *reply {
	status := cmp.Or(s.opts.ConflictStatus, http.StatusConflict)
	return failure(status, classes[status], message)
}
