local M = {}

local health = vim.health

local function check_program()
  local program = vim.lsp.config.kubestage.cmd[1]
  if vim.fn.executable(program) == 0 then
    health.error(("`%s` is not found"):format(program), {
      "Put kubestage on PATH, or name it:",
      'vim.lsp.config("kubestage", { cmd = { "/path/to/kubestage", "lsp" } })',
    })
    return
  end
  local result = vim.system({ program, "--version" }, { text = true }):wait()
  if result.code == 0 then
    health.ok(("%s at %s"):format(vim.trim(result.stdout), vim.fn.exepath(program)))
  else
    health.error(("`%s --version` fails: %s"):format(program, result.stderr))
  end
end

local function check_clients()
  local clients = vim.lsp.get_clients({ name = "kubestage" })
  if not vim.lsp.is_enabled("kubestage") then
    health.warn("The server is not enabled", 'Add vim.lsp.enable("kubestage") to init.lua.')
  elseif #clients == 0 then
    health.info("The server starts when you open a Terraform, YAML or Pulumi file")
  end
  for _, client in ipairs(clients) do
    health.ok("Running in " .. (client.root_dir or "the folders of the open files"))
    local status = require("kubestage").statuses[client.id]
    if status then
      local is_faulty = vim.list_contains({ "misconfigured", "partial", "offline" }, status.state)
      local report = is_faulty and health.warn or health.info
      report(status.message)
    end
  end
end

local function check_parsers()
  local missing = vim.tbl_filter(function(language)
    return not vim.treesitter.language.add(language)
  end, { "yaml", "terraform", "python", "typescript" })
  if #missing == 0 then
    health.ok("YAML in heredocs and Pulumi's strings can be highlighted")
  else
    health.info("Optional tree-sitter parsers, to highlight YAML in strings, are missing: " .. table.concat(missing, ", "))
  end
end

function M.check()
  health.start("kubestage")
  if vim.fn.has("nvim-0.11.3") == 0 then
    health.error("Neovim 0.11.3 or later is needed")
    return
  end
  check_program()
  check_clients()
  check_parsers()
end

return M
