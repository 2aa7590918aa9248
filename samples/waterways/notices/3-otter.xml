<?xml version="1.0" encoding="UTF-8"?>
<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope">
  <s:Body>
    <Notice xmlns="urn:example:notice:1" id="OTTER-12">
      <Ship id="09900003">Otter</Ship>
      <From>FRSXB</From>
      <To>BEANR</To>
      <Departure>2026-03-02T09:00:00</Departure>
      <Cargo kilograms="plenty">Gravel</Cargo>
    </Notice>
  </s:Body>
</s:Envelope>
