-- Plays the scenario that $SCENARIO names, with a user's keys, and exits with 1 if a step never comes true.

local PATIENCE_SECONDS = 60

--- Yields to the main loop, which has to run for keys to be read.
local function wait_for(what, condition)
  local deadline, scenario = os.time() + PATIENCE_SECONDS, coroutine.running()
  while not condition() do
    assert(os.time() < deadline, "never came true: " .. what)
    vim.defer_fn(function()
      coroutine.resume(scenario)
    end, 20)
    coroutine.yield()
  end
end

local function diagnostic(code)
  return vim.iter(vim.diagnostic.get(0)):find(function(found)
    return found.code == code
  end)
end

local function repair(file, code, title)
  vim.cmd.edit(file)
  wait_for(code .. " appears", function()
    return diagnostic(code)
  end)
  vim.api.nvim_win_set_cursor(0, { diagnostic(code).lnum + 1, 0 })
  vim.ui.select = function(choices, _, choose)
    choose(vim.iter(choices):find(function(choice)
      return choice.action.title:find(title)
    end))
  end
  vim.api.nvim_input("gra")
  wait_for(code .. " goes", function()
    return not diagnostic(code)
  end)
  vim.cmd.wall()
end

local scenarios = {}

function scenarios.add_edge()
  repair("stores.tf", "missing-dependency", "depends_on")
end

vim.o.more = false
coroutine.wrap(function()
  local has_passed, failure = pcall(scenarios[vim.env.SCENARIO])
  if not has_passed then
    local lines = vim.api.nvim_buf_get_lines(0, 0, -1, false)
    io.stderr:write(table.concat({ "", failure, vim.inspect(vim.diagnostic.get()), unpack(lines) }, "\n"))
  end
  vim.cmd.cquit({ count = has_passed and 0 or 1, bang = true })
end)()
