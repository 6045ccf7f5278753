<tmfxml><callstack id="c">
<callstackGroup><level path="s/*"/><thread level="0" type="value"/></callstackGroup>
<stateProvider id="p" version="0">
<location id="T"><stateAttribute type="constant" value="s"/><stateAttribute type="eventName"/></location>
<location id="S"><stateAttribute type="location" value="T"/><stateAttribute type="constant" value="CallStack"/></location>
<eventHandler eventName="*">
<stateChange><stateAttribute type="location" value="S"/><stateValue type="eventField" value="key" stack="push"/></stateChange>
<stateChange><stateAttribute type="location" value="S"/><stateValue type="null" stack="pop"/><futureTime type="long" value="45"/></stateChange>
</eventHandler>
<eventHandler eventName="c">
<stateChange><stateAttribute type="location" value="T"/><stateValue type="delete"/></stateChange>
</eventHandler>
</stateProvider></callstack></tmfxml>
