"""Checks requests against the CDC's schemas: 2011, 2014 and the gateway's."""

from lxml import etree

from .shared import shared_file

SCHEMAS = {
    "urn:cdc:iisb:2011": "cdc-iis-2011.xsd",
    "urn:cdc:iisb:2014": "cdc-iis.xsd",
    "urn:cdc:iisb:hub:2014": "cdc-iis-hub.xsd",
}


def validate(request):
    """Returns the local names of the header blocks and operations that the schemas cover."""
    imports = "".join(
        f'<import namespace="{namespace}" '
        f'schemaLocation="{shared_file("formats/wsdl/" + name).as_uri()}"/>'
        for namespace, name in SCHEMAS.items()
    )
    wrapper = f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{imports}</schema>'
    schema = etree.XMLSchema(etree.fromstring(wrapper))
    parts = etree.fromstring(request.body).findall("*/*")
    covered = [part for part in parts if etree.QName(part).namespace in SCHEMAS]
    for part in covered:
        schema.assertValid(part)
    return [etree.QName(part).localname for part in covered]
