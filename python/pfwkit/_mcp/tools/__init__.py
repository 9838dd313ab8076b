"""The tools, in the order in which a client lists them."""

from pfwkit._mcp.tools import analysis, diagnosis, pictures, questions, reading, session, writing

TOOLS = {
    tool.name: tool
    for module in (reading, analysis, questions, diagnosis, pictures, writing, session)
    for tool in module.TOOLS
}
