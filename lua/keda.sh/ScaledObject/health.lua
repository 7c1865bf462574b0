-- kedahealth
local function tab(v) return type(v) == "table" and v or {} end
local metadata, status = tab(obj.metadata), tab(obj.status)
local annotations = tab(metadata.annotations)
local function text(v, default) return v and v ~= "" and tostring(v) or default end
local paused_replicas = annotations["autoscaling.keda.sh/paused-replicas"]
-- The count, or -1. tonumber alone would take spaces, fractions and hex.
local count = tostring(paused_replicas or 0)
count = count >= "+" and tonumber(count .. ".0") and tonumber(count, 10) or -1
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
local paused = annotations["autoscaling.keda.sh/paused"]
local off = {["false"] = true, False = true, FALSE = true, f = true, F = true, ["0"] = true}
local whenPaused = ({pass = "Healthy"})[annotations["kedahealth/paused"]] or "Suspended"
local whenDegraded = ({wait = "Progressing", pass = "Healthy"})[annotations["kedahealth/degraded"]] or "Degraded"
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
local scaleTargetKind = text(tab(tab(obj.spec).scaleTargetRef).apiVersion, "apps/v1")
  .. "." .. text(tab(tab(obj.spec).scaleTargetRef).kind, "Deployment")
local hpaName = text(tab(tab(tab(obj.spec).advanced).horizontalPodAutoscalerConfig).name,
  "keda-hpa-" .. tostring(metadata.name))

-- Deleting (Terminating): The object has a deletionTimestamp. KEDA writes no condition during deletion.
if metadata.deletionTimestamp then
  return {status = "Progressing", message = "Being deleted"}
end

-- InvalidPausedReplicas (Failed): paused-replicas is not a whole number from 0 to 2147483647. Some releases
-- stay Ready over this.
if count < 0 or count > 2147483647 then
  return {status = "Degraded", message = "The paused-replicas annotation is not a replica count"}
end

-- AwaitingOperator (Progressing): No operator has written a status. It stays so while the operator is down or
-- does not watch the object.
if not next(conditions) then
  return {status = "Progressing", message = "Waiting for the operator"}
end

-- InvalidSpec (Failed): KEDA rejects the replica bounds or the list of triggers.
if says("Ready", "False", "ScaledObjectCheckFailed", {
  "ScaledObject doesn't have correct Idle",
  "ScaledObject doesn't have correct triggers",
  "failed to ensure HPA is correctly created for ScaledObject: no scaler found",
}) then
  return {status = "Degraded", message = text(conditions["Ready=False"], "KEDA rejects the spec")}
end

-- Pausing (Progressing): 2.11 to 2.17 report a failure on purpose while they scale to the paused count.
if says("Ready", "False", "ScaledObjectCheckFailed", {
  "ScaledObject paused replicas",
}) then
  return {status = "Progressing", message = text(conditions["Ready=False"], "Scaling to the paused count")}
end

-- Paused (Paused): `paused` is on or `paused-replicas` is set, and KEDA confirms it. Up to 2.10 there is no
-- condition to confirm `paused-replicas`.
if conditions["Ready=True"]
  and (paused and not off[paused] and conditions["Paused=True"]
    or paused_replicas and (conditions["Paused=True"] or not conditions["Paused"])) then
  return {status = whenPaused, message = text(conditions["Paused=True"], "Paused")}
end

-- NotReady (Degraded): Ready=False for any other reason, known or not, so that a newer release fails safe.
if not conditions["Ready=False/HPAMetricsUnavailable"]
  and not (conditions["Ready=False/ScaledObjectReady"] and not conditions["Paused"])
  and conditions["Ready=False"] then
  return {status = whenDegraded, message = text(conditions["Ready=False"], "Not ready")}
end

-- PartlyFailing (Degraded): One trigger fails while another is active.
if conditions["Ready=Unknown/PartialTriggerError"] or conditions["Ready=Unknown/ScaledObjectReady"] then
  return {status = whenDegraded, message = text(conditions["Ready=Unknown"], "Partly failing")}
end

-- FallbackActive (Degraded): A source is down and the workload runs at its fallback count. Ready stays True
-- meanwhile.
if conditions["Fallback=True"] then
  return {status = whenDegraded, message = text(conditions["Fallback=True"], "Fallback is active")}
end

-- HPAMetricsUnavailable (Progressing): How 2.20.0 and 2.20.1 say that the HPA has no metrics, which is normal
-- during a rollout.
if conditions["Ready=False/HPAMetricsUnavailable"] then
  return {status = "Progressing", message = text(conditions["Ready=False"], "The HPA has no metrics")}
end

-- HPAInactive (Progressing): HPAActive=False, which says the same from 2.20.2 on.
if conditions["HPAActive=False"] then
  return {status = "Progressing", message = text(conditions["HPAActive=False"], "The HPA has no metrics")}
end

-- Reconciling (Progressing): The operator has begun, and Ready is not True or False yet.
if not (conditions["Ready=True"] or conditions["Ready=False"]) then
  return {status = "Progressing", message = "Waiting for the Ready condition"}
end

-- PausePending (Progressing): An annotation asks for a pause that the Paused condition does not confirm yet.
if (paused == "true" or paused_replicas) and conditions["Paused"] then
  return {status = "Progressing", message = "Waiting for KEDA to pause"}
end

-- SpecNotObserved (Progressing): The trigger types, authentication names, target kind or HPA name in the
-- status are not those of the spec.
if status.triggersTypes and triggersDiffer(status.triggersTypes, function(t) return t.type end)
  or status.authenticationsTypes
    and triggersDiffer(status.authenticationsTypes, function(t) return tab(t.authenticationRef).name end)
  or text(status.scaleTargetKind, scaleTargetKind) ~= scaleTargetKind
    and status.scaleTargetKind ~= "/" .. scaleTargetKind
  or text(status.hpaName, hpaName) ~= hpaName then
  return {status = "Progressing", message = "Waiting for the operator to see the new spec"}
end

-- Ready (Healthy): Ready=True.
return {status = "Healthy", message = text(conditions["Ready=True"], "Ready")}
