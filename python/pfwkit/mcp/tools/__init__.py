"""The tools, in the order in which a client lists them."""

from pfwkit.mcp.tools import analysis, diagnosis, reading, session, writing

TOOLS = {
    tool.name: tool
    for module in (reading, analysis, diagnosis, writing, session)
    for tool in module.TOOLS
}
