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
-- Was a condition written for another generation?
local function stale()
  for _, c in ipairs(tab(status.conditions)) do
    local seen = metadata.generation and tab(c).observedGeneration
    if seen and seen ~= metadata.generation then return true end
  end
end
local targetWorkload = text(tab(tab(obj.spec).scaleTargetRef).apiVersion, "")
  .. "/" .. text(tab(tab(obj.spec).scaleTargetRef).kind, "")
  .. "/" .. text(tab(tab(obj.spec).scaleTargetRef).name, "")
local targetService = text(tab(tab(obj.spec).scaleTargetRef).service, "")
  .. ":" .. text(tab(tab(obj.spec).scaleTargetRef).port, "0")
-- Is an entry with this status newer than every entry with this reason?
local function outstanding(state, reason)
  local settled = ""
  for _, c in ipairs(tab(status.conditions)) do
    local at = text(tab(c).timestamp, "")
    if tab(c).reason == reason and at > settled then settled = at end
  end
  for _, c in ipairs(tab(status.conditions)) do
    if tab(c).status == state and text(c.timestamp, "~") > settled then return true end
  end
end
local whenDegraded = ({wait = "Progressing", pass = "Healthy"})[annotations["kedahealth/degraded"]] or "Degraded"

-- Deleting (Terminating): The object has a deletionTimestamp. KEDA writes no condition during deletion.
if metadata.deletionTimestamp then
  return {status = "Progressing", message = "Being deleted"}
end

-- BothScalingMetrics (Failed): The add-on refuses two metrics before it writes any status, so the status
-- stays empty or old.
if tab(tab(obj.spec).scalingMetric).concurrency and tab(tab(obj.spec).scalingMetric).requestRate then
  return {status = "Degraded", message = "spec.scalingMetric sets both concurrency and requestRate"}
end

-- AwaitingOperator (Progressing): No operator has written a status. It stays so while the operator is down or
-- does not watch the object.
if not next(conditions) then
  return {status = "Progressing", message = "Waiting for the operator"}
end

-- SpecNotObserved (Progressing): The condition's observedGeneration (0.12 and later), or the workload or
-- Service in the status, is not that of the spec.
if stale()
  or text(status.targetWorkload, targetWorkload) ~= targetWorkload
  or text(status.targetService, targetService) ~= targetService then
  return {status = "Progressing", message = "Waiting for the operator to see the new spec"}
end

-- NotReady (Degraded): The ScaledObject could not be written. Before 0.12 errors are never removed, so one
-- counts only if it is newer than the last success.
if outstanding("False", "HTTPScaledObjectIsReady") then
  return {status = whenDegraded, message = text(conditions["Ready=False"], "The add-on cannot create the ScaledObject")}
end

-- Reconciling (Progressing): A reconcile has begun and not finished. Before 0.12 that is also the only trace
-- of a refused update to the ScaledObject.
if outstanding("Unknown", "HTTPScaledObjectIsReady") or not conditions["Ready=True"] then
  return {status = "Progressing", message = "Waiting for the add-on to write the ScaledObject"}
end

-- Ready (Healthy): The last reconcile finished. The Ready=Unknown entry that 0.8 to 0.11 keep for good does
-- not count.
return {status = "Healthy", message = text(conditions["Ready=True"], "Ready")}
