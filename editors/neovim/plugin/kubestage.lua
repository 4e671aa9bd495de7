-- Narrows a heredoc or a block scalar to the whole lines of its body.
-- The HCL parser leaves out the indentation of a heredoc's first line, and YAML does not parse without it.
vim.treesitter.query.add_directive("kubestage-body!", function(match, _, _, directive, metadata)
  local capture = directive[2]
  local node = match[capture][1]
  local first, _, last, column = node:range()
  local ends_with_marker = node:type() == "heredoc_template"
  metadata[capture] = { range = { math.min(first + 1, last), 0, last, ends_with_marker and 0 or column } }
end, { force = true })

-- The queries join the path only here, because they fail without that directive.
local script = vim.uv.fs_realpath(debug.getinfo(1, "S").source:sub(2))
vim.opt.runtimepath:append(vim.fs.normalize(vim.fs.dirname(script) .. "/../../../grammars/neovim"))
