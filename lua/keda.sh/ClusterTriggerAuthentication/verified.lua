-- kedahealth --verified
local function tab(v) return type(v) == "table" and v or {} end
local metadata, status = tab(obj.metadata), tab(obj.status)
local annotations = tab(metadata.annotations)
local function text(v, default) return v and v ~= "" and tostring(v) or default end
-- A record is a state with this after it.
local now = "/" .. tostring(metadata.generation) .. "/" .. tostring(metadata.uid)
local record = annotations["kedahealth/verified"]
local whenDegraded = ({wait = "Progressing", pass = "Healthy"})[annotations["kedahealth/degraded"]] or "Degraded"

-- Deleting (Terminating): The object has a deletionTimestamp. KEDA writes no condition during deletion.
if metadata.deletionTimestamp then
  return {status = "Progressing", message = "Being deleted"}
end

-- LetThrough (Healthy): The emergency annotation is set.
if annotations["kedahealth/unverified"] == "pass" then
  return {status = "Healthy", message = "Let through by kedahealth/unverified"}
end

-- RecordedFailed (Failed): The record says Failed.
if record == "Failed" .. now then
  return {status = "Degraded", message = text(annotations["kedahealth/verified-message"], "Failed")}
end

-- RecordedDegraded (Degraded): The record says Degraded.
if record == "Degraded" .. now then
  return {status = whenDegraded, message = text(annotations["kedahealth/verified-message"], "Degraded")}
end

-- Verified (Healthy): The record says Healthy.
if record == "Healthy" .. now then
  return {status = "Healthy", message = text(annotations["kedahealth/verified-message"], "Healthy")}
end

-- Verifying (Progressing): The record says what is still awaited.
if record == "Progressing" .. now then
  return {status = "Progressing", message = text(annotations["kedahealth/verified-message"], "Progressing")}
end

-- AwaitingRecord (Progressing): No record fits this generation.
return {status = "Progressing", message = "Waiting for `kedahealth serve --publish` to verify this change"}
