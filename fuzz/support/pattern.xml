<tmfxml><pattern id="p" version="0">
<storedField id="key" alias="k"/>
<mappingGroup id="m"><entry><stateValue type="long" value="1"/><stateValue type="string" value="one"/></entry></mappingGroup>
<location id="N"><stateAttribute type="constant" value="#CurrentScenario"/><stateAttribute type="constant" value="n"/></location>
<patternHandler initial="f">
<test id="same"><if><condition><stateAttribute type="location" value="N"/><stateValue type="eventField" value="cpu"/></condition></if></test>
<test id="time"><if><or>
<condition><timerange unit="ns"><in begin="1" end="40"/></timerange></condition>
<condition><elapsedTime unit="us"><less since="s" value="3"/></elapsedTime></condition>
</or></if></test>
<action id="keep">
<stateChange><stateAttribute type="location" value="N"/><stateValue type="eventField" value="cpu"/></stateChange>
<stateChange><stateAttribute type="constant" value="s"/><stateAttribute type="pool"/><stateValue type="eventName" update="true"/></stateChange>
</action>
<action id="emit"><action id="keep"/><segment>
<segType><segName><stateValue type="eventField" value="n" mappingGroup="m" forcedType="string"/></segName></segType>
<segTime><begin type="eventField" value="timestamp"/><duration type="eventField" value="n"/></segTime>
<segContent><segField name="x" type="long"><stateValue type="script" value="k === 'x' ? 1 : k == null ? 'none' : k">
<stateValue id="k" type="eventField" value="key"/></stateValue></segField></segContent>
</segment></action>
<fsm id="f" consuming="false">
<precondition event="p:*"/>
<initial><transition target="s"/></initial>
<state id="s"><onexit action="keep"/><transition event="a|c" cond="time" target="t" saveStoredFields="true"/></state>
<state id="t"><transition event="b" cond="same:time" target="e" action="emit"/><transition event="c" target="s"/></state>
<final id="e"/>
</fsm>
</patternHandler></pattern></tmfxml>
