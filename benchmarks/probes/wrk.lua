-- Post args[1], and count the replies whose text block is args[2]. For one thread.

local worker, pattern
right, wrong = 0, 0

function setup(thread)
  worker = thread
end

function init(args)
  wrk.method, wrk.body = "POST", args[1]
  pattern = '"text":%s*"' .. args[2] .. '"'
end

function response(status, headers, body)
  if status == 200 and body:find(pattern) then
    right = right + 1
  else
    wrong = wrong + 1
  end
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  print(string.format("%d %d %d %d", summary.duration, worker:get("right"), worker:get("wrong"), failed))
end
