"""Folders with schemas, stylesheets and routes."""

SHIP = '<Notice xmlns="urn:n:1">\n<Ship id="7">Anna</Ship>\n<Crew>3</Crew>\n</Notice>\n'


def connection(path, *lines):
    (path / "request").mkdir(parents=True, exist_ok=True)
    text = "\n".join([f"Label: {path.name}", "Settle Time: 0", *lines, ""])
    (path / "smm.config.txt").write_text(text)
    return path


def sender(path, *lines):
    """For previews: nothing listens at its address."""
    return connection(path, "Type: RAW", "URL: http://127.0.0.1:9/", *lines)


def hub(path, *routes, keys=()):
    return connection(path, "Type: ROUTE", *keys, "Routes:", *(f"+ {route}" for route in routes))


def schema(namespace="urn:n:1", crew="xs:integer", first=""):
    return f"""<xs:schema xmlns:xs="http://www.w3.org/2001/XMLSchema" xmlns="{namespace}"
      targetNamespace="{namespace}" elementFormDefault="qualified">{first}
    <xs:element name="Notice"><xs:complexType><xs:sequence>
      <xs:element name="Ship"/><xs:element name="Crew" type="{crew}"/>
    </xs:sequence></xs:complexType></xs:element></xs:schema>"""


def stylesheet(body, top=""):
    return f"""<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
      xmlns:n="urn:n:1" xmlns:exsl="http://exslt.org/common" xmlns:str="http://exslt.org/strings"
      xmlns:func="http://exslt.org/functions" xmlns:dyn="http://exslt.org/dynamic"
      extension-element-prefixes="exsl func" exclude-result-prefixes="n str dyn">{top}
    <xsl:template match="/">{body}</xsl:template></xsl:stylesheet>"""


def preview(smm, folder, message):
    file = folder.parent / "message"
    file.write_bytes(message if isinstance(message, bytes) else message.encode())
    return smm.run("preview", folder, file)
