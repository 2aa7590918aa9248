<?xml version="1.0" encoding="UTF-8"?>
<!-- The locks get the ship and its load, but not what the goods are. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform"
                xmlns:n="urn:example:notice:1" xmlns="urn:example:locks:1"
                exclude-result-prefixes="n">
  <xsl:output encoding="UTF-8" indent="yes"/>

  <xsl:template match="/n:Notice">
    <Passage notice="{@id}" dangerous="{boolean(n:Cargo/@un)}">
      <Vessel number="{n:Ship/@id}" name="{n:Ship}" tonnes="{sum(n:Cargo/@kilograms) div 1000}"/>
      <Voyage from="{n:From}" to="{n:To}" departure="{n:Departure}"/>
    </Passage>
  </xsl:template>
</xsl:stylesheet>
