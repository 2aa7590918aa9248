<?xml version="1.0" encoding="UTF-8"?>
<!-- From the XML form of an ERINOT-style message to the hub's notice. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns="urn:example:notice:1">
  <xsl:output encoding="UTF-8" indent="yes"/>

  <!-- The XML form has no groups, so this finds the segments that follow each GID. -->
  <xsl:key name="item" match="FTX | DGS | MEA" use="generate-id(preceding-sibling::GID[1])"/>

  <xsl:template match="/EDIFACT">
    <xsl:variable name="time" select="DTM/DTM.1[DTM.1.1 = '133']/DTM.1.2"/>
    <Notice id="{BGM/BGM.2}">
      <Ship id="{TDT/TDT.8/TDT.8.1}"><xsl:value-of select="TDT/TDT.8/TDT.8.4"/></Ship>
      <From><xsl:value-of select="LOC[LOC.1 = '5']/LOC.2/LOC.2.1"/></From>
      <To><xsl:value-of select="LOC[LOC.1 = '153']/LOC.2/LOC.2.1"/></To>
      <Departure>
        <xsl:value-of select="concat(substring($time, 1, 4), '-', substring($time, 5, 2), '-',
                                     substring($time, 7, 2), 'T', substring($time, 9, 2), ':',
                                     substring($time, 11, 2), ':00')"/>
      </Departure>
      <xsl:apply-templates select="GID"/>
    </Notice>
  </xsl:template>

  <xsl:template match="GID">
    <xsl:variable name="item" select="key('item', generate-id())"/>
    <Cargo kilograms="{$item/MEA.3[MEA.3.1 = 'KGM']/MEA.3.2}">
      <xsl:if test="$item/DGS.3">
        <xsl:attribute name="un"><xsl:value-of select="$item/DGS.3/DGS.3.1"/></xsl:attribute>
      </xsl:if>
      <xsl:value-of select="$item/FTX.4/FTX.4.1"/>
    </Cargo>
  </xsl:template>
</xsl:stylesheet>
