local M = {}

---@class kubestage.Status
---@field state string
---@field context? string
---@field message string

--- The last word of each client on its cluster.
---@type table<integer, kubestage.Status>
M.statuses = {}

--- The cluster of the current buffer, for a status line: `staging`, `staging (offline)`, or nothing.
---@return string
function M.status()
  local client = vim.lsp.get_clients({ name = "kubestage", bufnr = 0 })[1]
  local status = client and M.statuses[client.id]
  if not status or type(status.context) ~= "string" or status.state == "disabled" then
    return ""
  end
  return status.state == "connected" and status.context or ("%s (%s)"):format(status.context, status.state)
end

return M
