local programs = { "python", "typescript", "javascript" }

---@type vim.lsp.Config
return {
  cmd = { "kubestage", "lsp" },
  filetypes = {
    "terraform",
    "terraform-vars",
    "opentofu",
    "opentofu-vars",
    "tf", -- What Neovim takes a new, empty .tf file for.
    "hcl",
    "yaml",
    "yaml.helm-values",
    "helm",
    "gotmpl",
    "json",
    "sh",
    "make",
    unpack(programs),
  },
  root_dir = function(buffer, start)
    local is_program = vim.list_contains(programs, vim.bo[buffer].filetype)
    if is_program and not vim.fs.root(buffer, { "Pulumi.yaml", "Pulumi.yml" }) then
      return
    end
    -- An installer is often far from the objects that need it, so the root is the whole repository.
    local cwd = vim.fn.getcwd()
    local is_below_cwd = vim.fs.relpath(cwd, vim.api.nvim_buf_get_name(buffer)) and cwd ~= vim.uv.os_homedir()
    start(vim.fs.root(buffer, { "kubestage.toml", ".git" }) or (is_below_cwd and cwd or nil))
  end,
  handlers = {
    ["kubestage/status"] = function(_, status, context)
      require("kubestage").statuses[context.client_id] = status
      vim.cmd.redrawstatus()
    end,
  },
  on_attach = function(client, buffer)
    vim.api.nvim_buf_create_user_command(buffer, "KubestageRefreshCluster", function()
      client:exec_cmd({ title = "Refresh the cluster", command = "kubestage.refreshCluster" }, { bufnr = buffer })
    end, { desc = "Read the cluster's kinds and schemas again" })
  end,
}
