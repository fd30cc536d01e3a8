-- SPDX-License-Identifier: GPL-2.0-or-later
-- Uses each part of Lua that leans on the system, and prints what comes of it.

-- Coroutines and errors, which are longjmp
local function primes()
  local found = {}
  for number = 2, math.huge do
    local is_prime = true
    for _, prime in ipairs(found) do
      if prime * prime > number then break end
      if number % prime == 0 then is_prime = false break end
    end
    if is_prime then
      found[#found + 1] = number
      coroutine.yield(number)
    end
  end
end
local next_prime, last = coroutine.wrap(primes)
for _ = 1, 2000 do last = next_prime() end
print(last, select(2, pcall(error, { code = 7 })).code)

-- A deep C stack
local function nest(depth) return (("x"):gsub(".", function() return nest(depth + 1) end)) end
print(pcall(nest, 0))

-- The heap grows, shrinks and moves.
local function tree(depth) return depth > 0 and { tree(depth - 1), tree(depth - 1) } or {} end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
local squares = {}
for i = 1, 300000 do squares[i] = i * i end
print(size(tree(14)), squares[#squares], #("ab"):rep(4 << 20))
squares = nil
collectgarbage()
print(collectgarbage("count") < 1024)

print(("%.12f %.12f %a %q"):format(math.sin(1), math.exp(0.5), 0.1, math.mininteger))
print(os.date("!%F %T", 1e9 // 1), os.time() > 1e9, os.clock() >= 0)

-- Files
local name = os.tmpname()
local file = assert(io.open(name, "w+"))
for i = 1, 5000 do file:write(i, " ", utf8.char(0xe0 + i % 20), "\n") end
print(file:seek("end"), file:seek("set", 10000), file:read("l", "n"))
file:close()
assert(os.rename(name, name .. ".moved"))
print(select(3, io.open(name)), os.remove(name .. ".moved"))
print(io.tmpfile():write("unnamed"):seek("cur"))

-- Other programs
local sorted = assert(io.popen("printf 'b\\nc\\na\\n' | sort"))
print(sorted:read("a"), sorted:close())
io.stdout:flush()
print(assert(io.popen("tr a-z A-Z", "w")):write("through a pipe\n"):close())
print(os.execute("exit 3"))
print(os.execute("kill -TERM $$"))
print("done")
