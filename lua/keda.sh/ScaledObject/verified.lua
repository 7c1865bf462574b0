-- kedahealth --verified
local function tab(v) return type(v) == "table" and v or {} end
local function text(v, default) return v and v ~= "" and tostring(v) or default end
local metadata, status = tab(obj.metadata), tab(obj.status)
local annotations = tab(metadata.annotations)
local paused_replicas = annotations["autoscaling.keda.sh/paused-replicas"]
-- tonumber alone would take spaces, fractions and hex.
local function isCount(v)
  local n = v >= "+" and tonumber(v .. ".0") and tonumber(v, 10)
  return n and n >= 0 and n <= 2147483647
end
-- A record is a state with this after it.
local now = "/" .. tostring(metadata.generation) .. "/" .. tostring(metadata.uid)
local reasons = {}
for _, c in ipairs(tab(status.conditions)) do reasons[tostring(tab(c).reason)] = true end
-- Each condition's message, under "Type", "Type=Status" and "Type=Status/Reason".
local conditions = {}
for _, c in ipairs(tab(status.conditions)) do
  c = tab(c)
  local kind, message = tostring(c.type), c.message or ""
  local state = kind .. "=" .. tostring(c.status)
  conditions[kind], conditions[state], conditions[state .. "/" .. tostring(c.reason)] = message, message, message
end
local whenDegraded = ({wait = "Progressing", pass = "Healthy"})[annotations["kedahealth/degraded"]] or "Degraded"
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
if paused_replicas and not isCount(tostring(paused_replicas)) then
  return {status = "Degraded", message = "The paused-replicas annotation is not a replica count"}
end

-- RecordedFailed (Failed): The record says Failed.
if reasons["Failed" .. now] then
  return {status = "Degraded", message = text(conditions["kedahealth/Verified"], "Failed")}
end

-- RecordedDegraded (Degraded): The record says Degraded.
if reasons["Degraded" .. now] then
  return {status = whenDegraded, message = text(conditions["kedahealth/Verified"], "Degraded")}
end

-- Contradicted (Progressing): KEDA's status speaks against a Healthy record.
if reasons["Healthy" .. now]
  and (conditions["Ready=False"] or conditions["Ready=Unknown"] or conditions["Fallback=True"]) then
  return {status = "Progressing", message = text(conditions["Ready=False"], "KEDA reports a fault that is not in the record")}
end

-- PausedSince (Paused): It was paused after it was verified.
if reasons["Healthy" .. now] and (paused and not off[paused] or paused_replicas) then
  return {status = whenPaused, message = "Paused"}
end

-- Verified (Healthy): The record says Healthy.
if reasons["Healthy" .. now] then
  return {status = "Healthy", message = text(conditions["kedahealth/Verified"], "Healthy")}
end

-- RecordedPaused (Paused): The record says Paused, and an annotation still asks for it.
if reasons["Paused" .. now]
  and (paused and paused ~= "false" or paused_replicas and paused_replicas ~= "false") then
  return {status = whenPaused, message = text(conditions["kedahealth/Verified"], "Paused")}
end

-- Verifying (Progressing): The record says what is still awaited.
if reasons["Progressing" .. now] then
  return {status = "Progressing", message = text(conditions["kedahealth/Verified"], "Progressing")}
end

-- AwaitingRecord (Progressing): No record fits this generation.
return {status = "Progressing", message = "Waiting for `kedahealth serve --publish` to verify this change"}
