<?xml version="1.0" encoding="UTF-8"?>
<!-- Turns a manifest into a made-up customs declaration, for the benchmark. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns:m="urn:example:manifest:1" xmlns="urn:example:declaration:1"
                exclude-result-prefixes="m">
  <xsl:output encoding="UTF-8"/>

  <xsl:template match="m:Manifest">
    <Declaration reference="{@id}" date="{substring-before(m:Issued, 'T')}">
      <Office><xsl:value-of select="m:Port"/></Office>
      <Vessel number="{m:Ship/@id}"><xsl:value-of select="m:Ship/m:Name"/></Vessel>
      <xsl:apply-templates select="m:Consignment">
        <xsl:sort select="m:To"/>
      </xsl:apply-templates>
    </Declaration>
  </xsl:template>

  <xsl:template match="m:Consignment">
    <Shipment number="{@number}" origin="{substring(m:From, 1, 2)}" destination="{m:To}">
      <Importer id="{m:Consignee/@id}">
        <xsl:value-of select="concat(m:Consignee/m:Name, ', ', m:Consignee/m:Town)"/>
      </Importer>
      <Tonnes><xsl:value-of select="format-number(sum(*/m:Kilograms) div 1000, '0.000')"/></Tonnes>
      <xsl:apply-templates select="m:Goods"/>
    </Shipment>
  </xsl:template>

  <xsl:template match="m:Goods">
    <Item container="{@container}" kilograms="{m:Kilograms}">
      <xsl:if test="m:Hazard">
        <xsl:attribute name="class"><xsl:value-of select="m:Hazard"/></xsl:attribute>
      </xsl:if>
      <xsl:value-of select="normalize-space(m:Description)"/>
    </Item>
  </xsl:template>
</xsl:stylesheet>
