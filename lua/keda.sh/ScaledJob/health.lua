-- kedahealth
local function tab(v) return type(v) == "table" and v or {} end
local metadata, status = tab(obj.metadata), tab(obj.status)
local annotations = tab(metadata.annotations)
local function text(v, default) return v and v ~= "" and tostring(v) or default end
-- Each condition's message, under "Type", "Type=Status" and "Type=Status/Reason".
local conditions = {}
for _, c in ipairs(tab(status.conditions)) do
  c = tab(c)
  local kind, message = tostring(c.type), c.message or ""
  local state = kind .. "=" .. tostring(c.status)
  conditions[kind], conditions[state], conditions[state .. "/" .. tostring(c.reason)] = message, message, message
end
-- Does a condition's message begin in one of these ways? Without the string library, order must tell.
local function says(kind, state, reason, beginnings)
  for _, c in ipairs(tab(status.conditions)) do
    if tab(c).type == kind and c.status == state and c.reason == reason then
      local message = text(c.message, "")
      for _, start in ipairs(beginnings) do
        if message >= start and message < start .. "\255" then return true end
      end
    end
  end
end
local whenDegraded = ({wait = "Progressing", pass = "Healthy"})[annotations["kedahealth/degraded"]] or "Degraded"
local paused = annotations["autoscaling.keda.sh/paused"]
local off = {["false"] = true, False = true, FALSE = true, f = true, F = true, ["0"] = true}
local whenPaused = ({pass = "Healthy"})[annotations["kedahealth/paused"]] or "Suspended"
-- Does a comma-separated list hold other values than the triggers do? Strings cannot be split here,
-- so the list is built up again from the triggers' values.
local function triggersDiffer(list, valueOf)
  local unlisted, built, grew = {}, "", true
  list = text(list) and tostring(list) .. "," or ""
  for _, t in ipairs(tab(tab(obj.spec).triggers)) do unlisted[text(valueOf(tab(t)), "")] = true end
  unlisted[""] = false
  while grew do
    grew = false
    for value in pairs(unlisted) do
      local longer = built .. value .. ","
      if list >= longer and list < longer .. "\255" then built, unlisted[value], grew = longer, false, true end
    end
  end
  for _, missing in pairs(unlisted) do
    if missing then return true end
  end
  return built ~= list
end

-- Deleting (Terminating): The object has a deletionTimestamp. KEDA writes no condition during deletion.
if metadata.deletionTimestamp then
  return {status = "Progressing", message = "Being deleted"}
end

-- AwaitingOperator (Progressing): No operator has written a status. It stays so while the operator is down or
-- does not watch the object.
if not next(conditions) then
  return {status = "Progressing", message = "Waiting for the operator"}
end

-- InvalidSpec (Failed): KEDA rejects the list of triggers, or a `metricType` in it.
if says("Ready", "False", "ScaledJobCheckFailed", {
  "Cannot set metricType",
  "ScaledJob doesn't have correct triggers",
}) then
  return {status = "Degraded", message = text(conditions["Ready=False"], "KEDA rejects the spec")}
end

-- NotReady (Degraded): Ready=False for any other reason, known or not, so that a newer release fails safe.
if conditions["Ready=False"] then
  return {status = whenDegraded, message = text(conditions["Ready=False"], "Not ready")}
end

-- PartlyFailing (Degraded): A trigger fails. Up to 2.18.1 KEDA says this even when all do.
if conditions["Ready=Unknown/PartialTriggerError"] then
  return {status = whenDegraded, message = text(conditions["Ready=Unknown"], "Partly failing")}
end

-- Reconciling (Progressing): The operator has begun, and Ready is not True or False yet.
if not (conditions["Ready=True"]
  or (conditions["Active=True"] or conditions["Active=False"])
    and not conditions["Paused=False"]) then
  return {status = "Progressing", message = "Waiting for the Ready condition"}
end

-- Paused (Paused): `paused` is on, and KEDA confirms it. A ScaledJob ignores the other pause annotations.
if paused and not off[paused] and conditions["Paused=True"] then
  return {status = whenPaused, message = text(conditions["Paused=True"], "Paused")}
end

-- PausePending (Progressing): An annotation asks for a pause that the Paused condition does not confirm yet.
if paused == "true" and conditions["Paused"] then
  return {status = "Progressing", message = "Waiting for KEDA to pause"}
end

-- SpecNotObserved (Progressing): The trigger types or authentication names in the status are not those of the
-- spec.
if status.triggersTypes and triggersDiffer(status.triggersTypes, function(t) return t.type end)
  or status.authenticationsTypes
    and triggersDiffer(status.authenticationsTypes, function(t) return tab(t.authenticationRef).name end) then
  return {status = "Progressing", message = "Waiting for the operator to see the new spec"}
end

-- Ready (Healthy): Ready=True.
return {status = "Healthy", message = text(conditions["Ready=True"], "Ready")}
