<?xml version="1.0" encoding="UTF-8"?>
<!-- The port gets the dangerous goods, in EDIFACT. smm escapes the text, and adds UNT and UNZ. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns:n="urn:example:notice:1" xmlns:date="http://exslt.org/dates-and-times"
                exclude-result-prefixes="n date">
  <xsl:template match="/n:Notice">
    <xsl:variable name="now" select="translate(date:date-time(), '-T:', '')"/>
    <EDIFACT line-end="LF">
      <UNB>
        <UNB.1><UNB.1.1>UNOC</UNB.1.1><UNB.1.2>3</UNB.1.2></UNB.1>
        <UNB.2>HUB</UNB.2>
        <UNB.3>PORT</UNB.3>
        <UNB.4>
          <UNB.4.1><xsl:value-of select="substring($now, 3, 6)"/></UNB.4.1>
          <UNB.4.2><xsl:value-of select="substring($now, 9, 4)"/></UNB.4.2>
        </UNB.4>
        <UNB.5><xsl:value-of select="@id"/></UNB.5>
      </UNB>
      <UNH>
        <UNH.1>1</UNH.1>
        <UNH.2>
          <UNH.2.1>IFTDGN</UNH.2.1><UNH.2.2>D</UNH.2.2><UNH.2.3>98B</UNH.2.3><UNH.2.4>UN</UNH.2.4>
        </UNH.2>
      </UNH>
      <BGM><BGM.1>VES</BGM.1><BGM.2><xsl:value-of select="@id"/></BGM.2></BGM>
      <TDT>
        <TDT.1>20</TDT.1>
        <TDT.8>
          <TDT.8.1><xsl:value-of select="n:Ship/@id"/></TDT.8.1>
          <TDT.8.4><xsl:value-of select="normalize-space(n:Ship)"/></TDT.8.4>
        </TDT.8>
      </TDT>
      <LOC><LOC.1>153</LOC.1><LOC.2><xsl:value-of select="n:To"/></LOC.2></LOC>
      <xsl:apply-templates select="n:Cargo[@un]"/>
    </EDIFACT>
  </xsl:template>

  <xsl:template match="n:Cargo">
    <GID><GID.1><xsl:value-of select="position()"/></GID.1></GID>
    <DGS><DGS.1>ADN</DGS.1><DGS.3><xsl:value-of select="@un"/></DGS.3></DGS>
    <MEA>
      <MEA.1>WT</MEA.1>
      <MEA.3><MEA.3.1>KGM</MEA.3.1><MEA.3.2><xsl:value-of select="@kilograms"/></MEA.3.2></MEA.3>
    </MEA>
  </xsl:template>
</xsl:stylesheet>
