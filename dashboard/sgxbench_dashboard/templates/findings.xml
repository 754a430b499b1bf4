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
    <id>urn:uuid:{{ uuid(finding) }}</id>
    <link href="{{ url_for('findings.show', name=finding.id, _external=true) }}"/>
    <published>{{ finding.time.isoformat() }}</published>
    <updated>{{ updated[finding.id].isoformat() }}</updated>
    <category term="{{ finding.cause }}"/>
    <category term="{{ worst.kind }}"/>
    <summary type="text">Status: {{ finding.status }}. {{ "These are smoke runs, too small to quote. " if finding.run.profile == "smoke" }}{% if worst.kind == "failing" %}There is no value for{% else %}The largest {{ "drift" if worst.kind == "drift" else worst.direction }} is {{ worst | size }}, in{% endif %} the {{ worst.series.metric }} of {{ worst.series.case.benchmark }} in {{ worst.series.case.setting | setting }}{{ " (declared, not proved)" if worst.series is declared }}{{ ": " ~ worst.reason if worst.reason }}. {{ "It ended on %s. " % (worst.ended | day) if worst.ended }}{{ finding.entries[0].triage.note if finding.entries[0].triage }}</summary>
  </entry>
  {% endfor %}
</feed>
