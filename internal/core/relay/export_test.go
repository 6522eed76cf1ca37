package relay

import "time"

func (r *Relay) SetGrace(grace time.Duration) { r.grace = grace }
