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
  return vim.iter(vim.diagnostic.get()):find(function(found)
    return found.code == code
  end)
end

local function repair(file, code, title)
  vim.cmd.wall()
  vim.cmd.edit(file)
  local saved = vim.fn.readfile(file)
  wait_for(code .. " appears", function()
    return diagnostic(code) and vim.lsp.get_clients({ bufnr = 0 })[1]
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
  assert(vim.deep_equal(vim.fn.readfile(file), saved), "the file changed on disk before the repair was saved")
  vim.cmd.wall()
end

local scenarios = {}

function scenarios.add_edge()
  repair("stores.tf", "missing-dependency", "depends_on")
end

function scenarios.repair_all()
  vim.cmd.edit("stores.tf")
  wait_for("the status line has the context", function()
    return require("kubestage").status() == "staging (offline)"
  end)
  vim.cmd.KubestageRefreshCluster()
  vim.o.completeopt = "menuone"
  vim.api.nvim_input("8GAou<C-x><C-o>")
  wait_for("a field is offered", function()
    return vim.fn.pumvisible() == 1
  end)
  vim.api.nvim_input("<C-y>team<Esc>")
  wait_for("the field is typed", function()
    return vim.fn.mode() == "n" and vim.fn.getline(8):find("team")
  end)
  scenarios.add_edge()
  repair("audit.tf", "crd-needed-at-plan", "^Split")
end

function scenarios.check_health()
  vim.cmd.edit("stores.tf")
  wait_for("the cluster is off", function()
    local _, status = next(require("kubestage").statuses)
    return status and status.state == "disabled"
  end)
  vim.cmd.checkhealth("kubestage")
  wait_for("the report is written", function()
    return vim.fn.search("tree-sitter", "n") > 0
  end)
  io.stdout:write(table.concat(vim.fn.getline(1, "$"), "\n"))
end

--- Prints the keys of the YAML that is injected into each sample.
function scenarios.list_keys()
  local languages = { ["main.tf"] = "terraform", ["program.py"] = "python", ["program.ts"] = "typescript" }
  languages["Pulumi.yaml"] = "yaml"
  for _, language in pairs(languages) do
    local grammar = language == "terraform" and "hcl" or language
    local path = ("%s/%s.so"):format(vim.env.PARSERS, grammar)
    assert(vim.treesitter.language.add(language, { path = path, symbol_name = grammar }))
  end
  local keys = vim.treesitter.query.parse("yaml", "(block_mapping_pair key: (_) @key)")
  for file, language in pairs(languages) do
    vim.cmd.edit(file)
    local parser = assert(vim.treesitter.get_parser(0, language))
    parser:parse(true)
    for _, tree in pairs(parser:children().yaml:trees()) do
      assert(not tree:root():has_error(), file .. ": " .. tree:root():sexpr())
      for _, key in keys:iter_captures(tree:root(), 0) do
        io.stdout:write(("%s %s\n"):format(file, vim.treesitter.get_node_text(key, 0)))
      end
    end
  end
end

vim.o.more = false
coroutine.wrap(function()
  local has_passed, failure = pcall(scenarios[vim.env.SCENARIO])
  if not has_passed then
    local lines = vim.api.nvim_buf_get_lines(0, 0, -1, false)
    local findings = vim.tbl_map(function(found)
      return ("%s: %s"):format(vim.fn.bufname(found.bufnr), found.code)
    end, vim.diagnostic.get())
    io.stderr:write(table.concat({ "", failure, vim.inspect(findings), unpack(lines) }, "\n"))
  end
  vim.cmd.cquit({ count = has_passed and 0 or 1, bang = true })
end)()
