package harness

// Kill ends the command at once, with no chance to clean up.
func (r *Running) Kill() { r.child.kill() }
