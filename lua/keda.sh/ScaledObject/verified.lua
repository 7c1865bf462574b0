-- kedahealth --verified
local function tab(v) return type(v) == "table" and v or {} end
local metadata, status = tab(obj.metadata), tab(obj.status)
local annotations = tab(metadata.annotations)
local conditions, record, message = {}
for _, c in ipairs(tab(status.conditions)) do
  c = tab(c)
  conditions[tostring(c.type) .. "=" .. tostring(c.status)] = true
  if c.type == "kedahealth/Verified" then record, message = c.reason, tostring(c.message) end
end
local paused_replicas = annotations["autoscaling.keda.sh/paused-replicas"]
-- The count, or -1. tonumber alone would take spaces, fractions and hex.
local count = tostring(paused_replicas or 0)
count = count >= "+" and tonumber(count .. ".0") and tonumber(count, 10) or -1
-- A record is a state with this after it.
local now = "/" .. tostring(metadata.generation) .. "/" .. tostring(metadata.uid)
local whenDegraded = ({wait = "Progressing", pass = "Healthy"})[annotations["kedahealth/degraded"]] or "Degraded"
-- Does KEDA count failures of a trigger toward fallback?
local function failing()
  for _, metric in pairs(tab(status.health)) do
    if tab(metric).status == "Failing" then return true end
  end
end
local paused = annotations["autoscaling.keda.sh/paused"]
local off = {["false"] = true, False = true, FALSE = true, f = true, F = true, ["0"] = true}
local whenPaused = ({pass = "Healthy"})[annotations["kedahealth/paused"]] or "Suspended"

-- Deleting (Terminating): The object has a deletionTimestamp. KEDA writes no condition during deletion.
if metadata.deletionTimestamp then
  return {status = "Progressing", message = "Being deleted"}
end

-- LetThrough (Healthy): The emergency annotation is set.
if annotations["kedahealth/unverified"] == "pass" then
  return {status = "Healthy", message = "Let through by kedahealth/unverified"}
end

-- InvalidPausedReplicas (Failed): paused-replicas is not a whole number from 0 to 2147483647. Some releases
-- stay Ready over this.
if count < 0 or count > 2147483647 then
  return {status = "Degraded", message = "The paused-replicas annotation is not a replica count"}
end

-- RecordedFailed (Failed): The record says Failed.
if record == "Failed" .. now then
  return {status = "Degraded", message = message}
end

-- RecordedDegraded (Degraded): The record says Degraded.
if record == "Degraded" .. now then
  return {status = whenDegraded, message = message}
end

-- Contradicted (Progressing): KEDA's status speaks against a Healthy record.
if record == "Healthy" .. now
  and (conditions["Ready=False"]
    or conditions["Ready=Unknown"]
    or conditions["Fallback=True"] and failing()) then
  return {status = "Progressing", message = "KEDA reports a fault that is not in the record"}
end

-- PausedSince (Paused): It was paused after it was verified.
if record == "Healthy" .. now and (paused and not off[paused] or paused_replicas) then
  return {status = whenPaused, message = "Paused"}
end

-- Verified (Healthy): The record says Healthy.
if record == "Healthy" .. now then
  return {status = "Healthy", message = message}
end

-- RecordedPaused (Paused): The record says Paused, and an annotation still asks for it.
if record == "Paused" .. now
  and (paused and paused ~= "false" or paused_replicas and paused_replicas ~= "false") then
  return {status = whenPaused, message = message}
end

-- Verifying (Progressing): The record says what is still awaited.
if record == "Progressing" .. now then
  return {status = "Progressing", message = message}
end

-- AwaitingRecord (Progressing): No record fits this generation.
return {status = "Progressing", message = "Waiting for `kedahealth serve --publish` to verify this change"}
