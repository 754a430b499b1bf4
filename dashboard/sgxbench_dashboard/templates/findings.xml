<?xml version="1.0" encoding="utf-8"?>
<feed xmlns="http://www.w3.org/2005/Atom">
  <title>sgxbench findings</title>
  <id>{{ request.url }}</id>
  <link rel="self" href="{{ request.url }}"/>
  <link href="{{ url_for('findings.index', _external=true) }}"/>
  <author><name>sgxbench</name></author>
  <updated>{{ newest.isoformat() }}</updated>
  {% for finding in findings %}
  {% set worst = finding.lead.change %}
  <entry>
    <title type="text">{{ finding.run.host }} ({{ finding.run.source }}): {{ finding.what }}: {{ finding.why }}</title>
    <id>urn:uuid:{{ finding.run.uuid }}</id>
    <link href="{{ url_for('findings.show', name=finding.id, _external=true) }}"/>
    <published>{{ finding.time.isoformat() }}</published>
    <updated>{{ updated[finding.id].isoformat() }}</updated>
    <category term="{{ finding.cause }}"/>
    <summary type="text">Status: {{ finding.status }}. {{ "These are smoke runs, too small to quote. " if finding.run.profile == "smoke" }}The largest {{ worst.direction }} is {{ "from 0" if worst.change is none else worst.change | percent }}, in the {{ worst.series.metric }} of {{ worst.series.case.benchmark }} in {{ worst.series.case.setting | setting }}. {{ finding.entries[0].triage.note if finding.entries[0].triage }}</summary>
  </entry>
  {% endfor %}
</feed>
